//go:build !linux

package keeper

import "os"

func outputPipe() (ours, theirs *os.File, err error) { return os.Pipe() }

func noInput() (*os.File, error) { return os.Open(os.DevNull) }
