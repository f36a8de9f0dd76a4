//go:build unix

package http

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"runnel/internal/testkit"
	"runnel/internal/testkit/rig"
)

// outside runs a program from e2e/clients/package.json, or node with those packages.
func outside(t *testing.T, w *rig.World, program string, args ...string) (string, error) {
	t.Helper()
	modules := filepath.Dir(filepath.Dir(testkit.Need(t, "conformance")))
	// Node.js computes for seconds before it sends anything, and a loaded machine stretches that.
	ctx, cancel := context.WithTimeout(t.Context(), 4*testkit.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, testkit.Need(t, program), args...)
	cmd.Env, cmd.Dir = w.Env.With(map[string]string{"NODE_PATH": modules}), w.Work
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// The suite's other scenarios need tools of its own, or features that Runnel
// does not offer.
func TestConformance(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	l := w.Listen()
	post(t, l, "run", rig.Args{"command": "echo a resource to list"})
	server, err := url.Parse(l.URL)
	if err != nil {
		t.Fatal(err)
	}
	// The suite cannot send a key. This adds it, and passes on Host and Origin.
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport = l
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Once a reply begins, net/http closes the request's body. If the proxy is still
		// reading it then, it drops its connection in the middle of that reply.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			t.Error(err)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed, 0 warnings`)
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "completion-complete",
		"server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		t.Run(scenario, func(t *testing.T) {
			if out, err := outside(t, w, "conformance", "server", "--url", front.URL+"/mcp", "--scenario", scenario); err != nil || !passed.MatchString(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestTheDocumentIsValidOpenAPI(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	doc := send(t, w.Listen(), 200, "GET /openapi.json", "", nil).body
	validate := func(doc string) (string, error) {
		return outside(t, w, "node", "-e", `require("@apidevtools/swagger-parser").validate(process.argv[1])`, w.Write("openapi.json", doc))
	}
	if out, err := validate(doc); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	if _, err := validate(strings.Replace(doc, `"responses"`, `"answers"`, 1)); err == nil {
		t.Error("the validator accepts a broken document too")
	}
}

func TestInspectorRunsACommand(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	l := w.Listen()
	for _, era := range []string{"legacy", "modern"} {
		out, err := outside(t, w, "mcp-inspector", "--cli", l.URL+"/mcp", "--transport", "http", "--header", "Authorization: Bearer "+l.Key,
			"--protocol-era", era, "--method", "tools/call", "--tool-name", "run", "--tool-arg", "command=echo $((6 * 7))")
		if err != nil || !strings.Contains(out, `\n42`) || strings.Contains(out, "next_line") != (era == "modern") {
			t.Errorf("%s: %v\n%s", era, err, out)
		}
	}
}
