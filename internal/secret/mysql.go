package secret

import "strings"

// mysqlPassword finds the password in "mysql -pVALUE", whose hyphen is at i. To other
// programs -p means other things, so a client of MySQL or MariaDB must come before it.
func mysqlPassword(s string, i int) (span, bool) {
	if !is(at(s, i-1), blank) || !callsMySQL(s[max(0, i-reach):i]) {
		return span{}, false
	}
	v := readValue(s, i+len("-p"), false)
	if !v.quoted && !strings.Contains(v.text, "(") {
		v.text = strings.TrimRight(v.text, ")") // as in $(mysql -pVALUE)
	}
	// In code, the quote after -p ends a string.
	code := v.quoted && (oneOf(at(v.text, 0), "+.") || !oneOf(at(s, v.start+len(v.text)), `"'`))
	ports := at(v.text, skip(v.text, 0, digit|dot)) == ':'     // -p3306:3306
	option := at(v.text, skip(v.text, 0, lower|hyphen)) == '=' // -path=x
	return v.span("password"), v.literal() && !code && !ports && !option
}

// callsMySQL reports whether the command in which text ends names a client as a program.
func callsMySQL(text string) bool {
	afterOption := false
	for field := range strings.FieldsSeq(text[strings.LastIndexAny(text, "\n;|&")+1:]) {
		name := field[strings.LastIndexAny(field, "\"'`(")+1:]
		isValue := afterOption && name == field // --name mysql, but not -c "mysql
		if slash := strings.LastIndexAny(name, `/\`); slash > 0 && (name[:slash] == "." || strings.HasSuffix(name[:slash], "bin")) {
			name = name[slash+1:]
		}
		name = strings.TrimSuffix(name, ".exe")
		switch strings.Replace(strings.Replace(name, "mariadb-", "mysql", 1), "mariadb", "mysql", 1) {
		case "mysql", "mysqladmin", "mysqlbinlog", "mysqlcheck", "mysqldump", "mysqlimport", "mysqlpump", "mysqlsh", "mysqlshow", "mysqlslap":
			if !isValue {
				return true
			}
		}
		afterOption = field[0] == '-' && field != "--"
	}
	return false
}
