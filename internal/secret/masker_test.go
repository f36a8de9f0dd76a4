package secret

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const random36 = "q7Zt2LmX9vRb4Kd8" + "WnY3sHc6JpF1gTe5UaB0"

// maskedCases mark what must be hidden with « and ».
var maskedCases = []string{
	"known «" + demo + "».",
	"remote: «gh" + "p_" + random36 + "».",
	"\x1b[01;31m«gh" + "p_" + random36 + "»\x1b[m",
	"id «AK" + "IA" + "Q7ZT2LMX9VRB4KD8»,",
	"«ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0." + random36 + "» ok",
	"«sk" + "-ant-api03-" + random36 + "»",
	"> Authorization: Bearer «" + random36 + "»",
	`curl -H "authorization: Basic «dXNlcjpw` + `YXNzd29yZA==»" x`,
	"postgres://app:«p@ss-w0rd!»@db:5432/app",
	"redis://:«longpassword»@cache",
	"DB_PASSWORD=«supersecret»\r\n",
	".env:3:STRIPE_KEY=«abcdefgh»",
	"SECRET_KEY=«k#9(x!v2@m$q»",
	"export API_TOKEN='«two words here»'",
	"API_KEY=«0123456789abcdef0123456789abcdef» make",
	"aws_secret_access_key = «/" + random36 + "»",
	`{"user":"me","password":"«hunter2\"hunter2»","n":1}`,
	`"{\"apiKey\":\"«` + random36 + `»\"}"`,
	"  password: «supersecret»",
	"  client_secret: «hunter2hunter2» # rotate",
	"mysql --password=«supersecret» db",
	"mysql -u root -p«supersecret» db",
	"/home/robin/bin/mysql -p«supersecret»", "./mysql -p«supersecret»", `C:\MySQL\bin\mysqldump.exe -p«supersecret»`,
	"+ /usr/bin/mysqldump -h db -p«Tr0ub4dor&3» app >dump.sql",
	"docker exec -i db mariadb-admin -uroot -p'«two words»' ping",
	`sh -c "mysql -p«hunter2hunter2»"`,
	"rows=$(kubectl exec db -- mariadb -p«hunter2hunter2»)",
	"login --token «" + random36 + "» --verbose",
	"GET /x?access_token=«" + random36 + "»&page=2",
	"//registry/:_authToken=«" + random36 + "»",
	"X-Api-Key: «" + random36 + "»",
	"POSTGRES_PASSWORD=«postgres»",
	"MYSQL_PWD=«supersecret»",
	"Server=a;Pwd=«hunter2hunter2»;Encrypt=true",
	`OPENAI_KEY = "«` + random36 + `»"`,
	"  stripe_key: «" + random36 + "»",
	`{"auths":{"a":{"auth": "«` + random36 + `==»"}}}`,
	`const apiKey: string = "«` + random36 + `»";`,
	"GET /blob?sv=2020&sig=«" + random36 + "»&sp=r",
	"Set-Cookie: sessionid=«" + random36 + "»; Path=/",
	"sent Bearer «" + random36 + "» twice",
	"origin https://«" + random36 + "»@example.com/a.git",
	"https://hooks.slack.com/" + "services/T01/B01/«" + random36 + "»",
	"machine example.com login me password «" + random36 + "»\n",
	"curl -u me:«Tr0ub4dor-x9» example.com",
	"CREATE USER a WITH PASSWORD '«hunter2hunter2»';",
	"<password>«hunter2hunter2»</password>",
	// Brackets around a secret stay, and those within it go.
	"User(name=me, password=«hunter2hunter2»)",
	"login(password=«Summer2024»).ok",
	"{user: me, password: «Tr0ub4dor&3»}",
	"[PATH=/bin DB_PASSWORD=«supersecret»]",
	"(export DB_PASSWORD=«supersecret»)",
	"DB_PASSWORD=«ab).x9Kq2z)»",
	"DB_PASSWORD=«abc&&x9Kq2z»",
	"DB_PASSWORD=«abcd,efg=h1»",
	"  password: «abcd).x9Kq2z»",
	"  password: «abcd&&x9Kq2z»",
	"db.password=«abcd||x9Kq2z»",
	"password = «abcd??x9Kq2z»",
	// Passwords that read almost as names do.
	"  password: «password123»",
	"  password: «welcome12»",
	"  password: «Dragon_Fly_77»",
	"  password: «Winter$1»",
	"password = «Dragon_Fly_77»",
	"spring.datasource.password=«welcome12»",
	"host=db, password=«welcome12», user=me",
	"Server=a;Password=«MyPassw0rd»;Encrypt=true",
	"DB_PASSWORD=«db-password-value»",
	`password = "«Winter/2024»"`,
	`adminPassword: "«adminPassword123»"`,
	`secret_key = "«wJalrXUtnFEMI/KqMDENG/bPxRfiCYzQ»"`,
	"mysql::server::root_password: «hunter2hunter2»",
	`Billing::API_KEY = "«` + random36 + `»"`,
	"self.token = «" + random36 + "»",
	"Config(token=«" + random36 + "», debug=True)",
}

func TestMaskHides(t *testing.T) {
	cases := slices.Clone(maskedCases)
	for _, f := range formats[:len(formats)-1] {
		for _, prefix := range f.prefixes {
			cases = append(cases, "see «"+prefix+strings.Repeat("Q7", 40)[:f.min]+"» here")
		}
	}
	m := NewMasker([]Secret{{Name: "DEMO", Value: demo}})
	for _, c := range cases {
		before, rest, _ := strings.Cut(c, "«")
		hidden, after, _ := strings.Cut(rest, "»")
		got := m.Mask(before + hidden + after)
		if mask, ok := nextMask(got, 0); !ok || got[:mask.start] != before || got[mask.end:] != after {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

// Generated passwords hold brackets, dots and operators, and now and then spell code.
func TestGeneratedSecretsAreMasked(t *testing.T) {
	const alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	const tries = 2000
	m := NewMasker(nil)
	for _, form := range []string{
		"DB_PASSWORD=%s", "  - DB_PASSWORD=%s", "  password: %s", `{"password": "%s"}`, `password = "%s"`, "password = %s", "db.password=%s",
		"X-Api-Key: %s", "tool --password=%s db", "tool --token %s", "User(name=me, password=%s)", "{user: me, token: %s}", "user=me password=%s ssl=on",
	} {
		for _, alphabet := range []string{"0123456789abcdef", alphanumeric, alphanumeric + "+/", alphanumeric + "!#$%&()*+,-./:;<=>?@[]^_{|}~"} {
			r := rand.New(rand.NewPCG(5, 6))
			shown := 0
			for range tries {
				value := randomText(r, alphabet, 16+r.IntN(25))
				if strings.Contains(m.Mask(fmt.Sprintf(form, value)), value[len(value)/2-4:][:8]) {
					shown++
				}
			}
			t.Logf("%s, of %d characters: %d of %d shown", form, len(alphabet), shown, tries)
			if shown > tries/25 {
				t.Errorf("%s: too many of those made of %s are shown", form, alphabet)
			}
		}
	}
}

func TestMaskLeavesAlone(t *testing.T) {
	m := NewMasker(nil)
	for _, text := range []string{
		"commit 3f60efe8efa8be3f60efe8efa8be3f60efe8efa8", "id=123e4567-e89b-12d3-a456-426614174000",
		"Bearer", "Authorization: Bearer", "Authorization: Bearer $TOKEN_VALUE", "Authorization: Bearer <your-token>",
		"Authorization: `Bearer ${token}`", `"Authorization": "Bearer " + token`, "Authorization: Bearer YOUR_API_TOKEN",
		"token = lexer.next()", "password: string", "apiKey: process.env.KEY", "token: accessToken,", "secret: Uint8Array",
		"password=db_password)", "password = form.password1", "token := p.tokens[0]", "if token == expected1 {",
		`password = os.environ["PASSWORD"]`, `API_KEY=os.getenv("API_KEY")`, "token: Optional[str] = None", "password: SecretStr",
		`"jsonwebtoken": "^9.0.2"`, `"jsonwebtoken": "^10.12.20"`, `"password": "Enter your password"`, `token = "identifier"`,
		`print("token: " + token + "!")`, `log("password=%s, user=%s", a, b)`, "token: ${{ secrets.GITHUB_TOKEN }}",
		"PASSWORD=short", "PASSWORD=$(cat file)", "API_KEY=your-api-key", "TOKEN=xxxxxxxxxxxx", "PASSWORD=********", "PASSWORD=",
		"TOKEN_FILE=secrets/token1", "SECRET_KEY=/run/secrets/key", "PWD=/home/me/project", "MAX_TOKENS=10000000",
		"--password PASSWORD", "--token string1", "token.go:12:3: undefined", "--- PASS: TestParse/case_12 (0.00s)",
		"PASS: test_number_12", "https://example.com:8080/a@b", "https://user:${PASSWORD}@host", "git@host:owner/repo.git",
		"task-" + random36, "npm_config_registry_setting_of_some_length", `"nextPageToken": "` + random36 + `"`,
		"-----BEGIN " + "PRIVATE KEY-----\nnext line", "TOKEN=[masked:TOKEN]", "Token::Identifier1",
		`"jsonwebtoken": "9.0.2-beta.1"`, `"auth-token": "workspace:*"`, "jsonwebtoken: 10.12.20", "existingSecret: postgres-credentials",
		"SECRET_KEY=settings.SECRET_KEY", `RESET_PASSWORD = "auth/RESET_PASSWORD"`, "TOKEN=$token_v2", "TOKEN=$env:GH_TOKEN", "$token = $matches1[1];",
		"password=#{password}", "token=>token.length>0", "API_KEY=put_key_here", "http://localhost:3000?email=abc@example.com",
		"docker://alpine:3.19.1234@sha256:3f60efe8", "docker run -u 1000:10001000 a", "--user www-data:www-data", "perldoc -u Some::Modulename", "<password>${env.PW}</password>",
		"accessToken: oauth2Result,", "privateKey = rsa2048Key;", "Unexpected token: '<!DOCTYPE'", "docker build --secret id=npmrc,src=.npmrc .",
		"SSH_KEY=keys/deploy_rsa", "S3_KEY=exports/2024/a.csv",
		"signer_key: 3f60efe8efa8be3f60efe8efa8be3f60efe8efa8", "public_key: " + random36, "next_token: " + random36, "key: " + random36,
		"UserCreate(email=name2, password=password2)", "new_user(password: nil).save", "PASSWORD = 'auth/CHANGE_PASSWORD'",
		"PASSWORD='auth/CHANGE_PASSWORD'", "    password=password2,", "login(user, password=plain_pw1)", "f(token=bearer22, n=1)",
		"create(password: nil).valid?", "User.new(password: params[:pw]).save!", "{user, password: password2}", "password = password2",
		"self.password = hashed_v2", "const token = oauth2Result", "token := jwt2024x", "@api_key = @keys[:api_key]",
		"Settings(SECRET_KEY=secret_key)", "    API_KEY=settings.OPENAI_KEY,", "dict(PASSWORD=password2)", "a = hashed ? password : ha1(user, password)",
		"this.authToken=e.authToken,this.fetch=e.fetch", "e.keep&&(y.srcToken=l),o){let", "a.secret=b.secret||c.secret", "secret: this.#secret",
		"progressToken: TokenSchema$1.optional(),", "var privateKey = &rsa.PrivateKey{", "PrivateKey: testP256PrivateKey,", "Password: password16,",
		`NO_PASSWORD = "none-required"`, "Authorization: AWS4-HMAC-SHA256 SignedHeaders=host",
		"token = _GetAdcToken()", "token = TEST_DATA_BASE64", "privateKey = jwtTestEC256PrivateKey", "'secret': 'V1SecretProjection',",
		"--password=projects/123/secrets/db/versions/1", `token = '([a-z]+)|x'`, "Next page token: " + random36,
		"token: onLastEventIdUpdate",
		"mkdir -pfoo", "mkdir -pfoobarbaz", "cd mysql && mkdir -pfoobarbaz", "mysql -u root -p database_name", "mysql -p$DB_PASSWORD", `mysql -p"${PW}" db`,
		"mysql -pyour_password", "mysql -P33060000", "gcc -o mysql -I/usr/include/mysql -pedantic-errors", "docker create mysql -p3306:3306",
		"migrate mysql -path=migrations", `run("mysql -p"+password+" db")`, `run("mysql -p".$password." db");`, `cmd = "mysql -p"; execute(cmd)`,
		"`mysql -p`, the client, then asks", "mysql\nssh -p22022022 host",
		"private_key: PKCS7PrivateKeyTypes,", "type Opaque<Token = unknown> = A", "token = b64encode(raw)", ":type passphrase: :py:data:`bytes`",
		`lastToken = "?InterpolationInTemplate";`, `FIELD_CLIENT_SECRET = "client-secret"`, `password: "--password",`, `"secret": "\u3299\ufe0f",`,
		`"AWS::IAM::AccessKey": "62d91b17309e76c8"`, `APP_KEY = "registry:applicationId"`, "http://#{user}:#{password}@#{host}",
	} {
		if got := m.Mask(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got := (*Masker)(nil).Mask(maskedCases[1]); got != maskedCases[1] {
		t.Errorf("a nil Masker gave %q", got)
	}
}

func TestMaskKey(t *testing.T) {
	key, body := fakeKey("OPENSSH PRIVATE KEY")
	if got := NewMasker(nil).Mask(key); strings.Count(got, keyMask) != len(body) {
		t.Errorf("got %q", got)
	}
	if got := NewMasker([]Secret{{Name: "KEY", Value: key}}).Mask("2:" + body[1]); got != "2:[masked:KEY]" {
		t.Errorf("one line of a known value gave %q", got)
	}
}

func TestFromEnv(t *testing.T) {
	got := FromEnv([]string{
		"DEMO_TOKEN=" + demo, "PGPASSWORD=longenough", "OPENAI_KEY_2=" + random36, "URL=db://me:p%40ssw0rd1@host/x",
		"DB=postgres://postgres:postgres@host", "SHORT_TOKEN=abc", "PWD=/home/someone", "OLDPWD=/home/someone",
		"SSH_AUTH_SOCK=/tmp/ssh-a/agent.1", "GOOGLE_APPLICATION_CREDENTIALS=/etc/creds", "USE_TOKEN=disabled",
		"GIT_AUTHOR_NAME=Some Author", "TOKENIZERS_PARALLELISM=sometimes", "GIT_CONFIG_KEY_0=safe.directory",
		"XAUTHORITY=abcdefghij", "GIT_ASKPASS=ksshaskpass", "TOKEN_URL=https://example.com/token", "BROKEN", "EMPTY_TOKEN=",
		"POSTGRES_PASSWORD=postgres", "DB_PASSWORD=development", "TEAMCITY_PASSWORD=teamcity", "SSH_KEY=id_ed25519", "DB=pg://me:postgres@db",
		"SECRET_ENV=production", "MYSQL_PWD=supersecret", "A_TOKEN=xkqjzvwpbn", "B_PASSWORD=correct-horse-battery",
	})
	want := []Secret{
		{"DEMO_TOKEN", demo, false}, {"PGPASSWORD", "longenough", true}, {"OPENAI_KEY_2", random36, false},
		{"URL", "p%40ssw0rd1", false}, {"URL", "p@ssw0rd1", false}, {"DB", "postgres", true},
		{"POSTGRES_PASSWORD", "postgres", true}, {"DB_PASSWORD", "development", true}, {"TEAMCITY_PASSWORD", "teamcity", true},
		{"DB", "postgres", true}, {"MYSQL_PWD", "supersecret", false}, {"A_TOKEN", "xkqjzvwpbn", false}, {"B_PASSWORD", "correct-horse-battery", false},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPlainWordIsMaskedOnlyAfterALabel(t *testing.T) {
	secrets := FromEnv([]string{"POSTGRES_PASSWORD=myproject", "SITE_KEY_2=my-blog_dev"})
	for _, c := range []string{
		"myproject\nmy-blog_dev\n", "/srv/myproject/main.go", "POSTGRES_DB=myproject", "docker compose -p myproject up", "password:\nmyproject",
		"POSTGRES_PASSWORD=«myproject» POSTGRES_USER=myproject", `{"POSTGRES_PASSWORD": "«myproject»"}`, "SITE_KEY_2    «my-blog_dev»",
		"host=db password=«myproject» dbname=myproject", "pg://myproject:«myproject»@db/myproject", "login --password «myproject» -v",
		"mysql -p«myproject» myproject", "POSTGRES_\x1b[31mPASSWORD\x1b[m=«myproject»",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(c)
		want := strings.NewReplacer("«myproject»", "[masked:POSTGRES_PASSWORD]", "«my-blog_dev»", "[masked:SITE_KEY_2]").Replace(c)
		if got := NewMasker(secrets).Mask(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
		if got := stream(secrets, text, func() int { return 1 }); got != want {
			t.Errorf("%q was written as %q", text, got)
		}
	}
}

func TestNothingIsForgotten(t *testing.T) {
	parent := NewMasker(nil)
	child := parent.Child()
	child.Add(Secret{Name: "typed", Value: "tiny"})
	secrets := manySecrets(3000)
	for _, s := range secrets {
		parent.Add(s, s)
	}
	for _, s := range secrets {
		if got := child.Mask("(" + s.Value + ") tiny"); got != "([masked:"+s.Name+"]) [masked:typed]" {
			t.Fatalf("%v gave %q", s, got)
		}
	}
	if !slices.Equal(parent.Secrets(), secrets) || parent.Mask("tiny") != "tiny" {
		t.Errorf("the parent has %d secrets, and makes %q of its child's", len(parent.Secrets()), parent.Mask("tiny"))
	}
}

func TestHasMask(t *testing.T) {
	masked := NewMasker([]Secret{{Name: "odd name]", Value: demo}}).Mask(demo)
	for text, want := range map[string]bool{masked: true, "[masked:[masked:A]": true, "[masked:]": false, "a[masked: b]": false} {
		if HasMask(text) != want {
			t.Errorf("HasMask(%q) is not %v", text, want)
		}
	}
}

func FuzzMask(f *testing.F) {
	key, _ := fakeKey("PRIVATE KEY")
	f.Add(key, "masked:p", uint8(7))
	for _, c := range maskedCases {
		f.Add(strings.NewReplacer("«", "", "»", "").Replace(c), demo, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text, value string, size uint8) {
		secrets := append(FromEnv([]string{text}), Secret{Name: "S", Value: value})
		m := NewMasker(secrets)
		got := m.Mask(text)
		if m.Mask(got) != got || strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q, then %q", text, got, m.Mask(got))
		}
		whole, split := stream(secrets, text, func() int { return len(text) }), stream(secrets, text, func() int { return 1 + int(size) })
		if whole != split && !redraws(text) {
			t.Errorf("whole %q, split %q", whole, split)
		}
	})
}

func BenchmarkMask(b *testing.B) {
	m := NewMasker(handful)
	for name, text := range map[string]string{
		"line": logLine, "log": strings.Repeat(logLine, 1000),
		"names": strings.Repeat("token=/", 20_000), "prefixes": strings.Repeat("eyJ-sk-SG.", 10_000), "urls": strings.Repeat("a://", 20_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				m.Mask(text)
			}
		})
	}
}
