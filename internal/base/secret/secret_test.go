package secret_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/testkit"
)

const key = "k3Jx9QzLm2Vb8Rt5Yw1Hn7Cd4Fg6"

func TestFromEnv_TellsSecretsFromOtherVariables(t *testing.T) {
	for entry, want := range map[string]string{
		"ANTHROPIC_API_KEY=" + key:                       "‹masked ANTHROPIC_API_KEY›",
		"PGPASSWORD=" + key:                              "‹masked PGPASSWORD›",
		"gh_token=" + key:                                "‹masked gh_token›",
		"AWS_SECRET_ACCESS_KEY=/" + key:                  "‹masked AWS_SECRET_ACCESS_KEY›",
		"DATABASE_URL=postgres://app:" + key + "@db/app": "postgres://app:‹masked DATABASE_URL›@db/app",
		"DATABASE_URL=postgres://app:short@db/app":       "‹masked DATABASE_URL›",
		"SLACK_WEBHOOK_URL=https://example.test/" + key:  "‹masked SLACK_WEBHOOK_URL›",
		"API_KEY=" + key[:16]:                            "‹masked API_KEY›",
		"API_KEY=" + key[:15]:                            "",
		"ANTHROPIC_BASE_URL=https://example.test/v1":     "",
		"SSH_AUTH_SOCK=/nowhere/ssh-agent.socket":        "",
		"GOOGLE_CREDENTIALS=/usr/share/keys/google.json": "",
		"GIT_AUTHOR_NAME=Somebody With A Long Name":      "",
		"KEYBOARD_LAYOUT=international-altgr":            "",
		"PWD=/nowhere/a/long/folder":                     "",
	} {
		_, content, _ := strings.Cut(entry, "=")
		if want == "" {
			want = content
		}
		testkit.Same(t, entry, secret.FromEnv([]string{entry}).Mask(content), want)
	}
}

func TestMask_PiecesOfAKeyButNotOfAnAddress(t *testing.T) {
	set := secret.FromEnv([]string{"KEY=" + key, "DB=postgres://app:pw@localhost:5432/app"})
	for text, want := range map[string]string{
		"cut " + key[:20] + "…":    "cut ‹masked KEY›…",
		key[5:] + " is its end":    "‹masked KEY› is its end",
		key + key:                  "‹masked KEY›‹masked KEY›",
		"psql localhost:5432/app.": "psql localhost:5432/app.",
	} {
		testkit.Same(t, text, set.Mask(text), want)
	}
	testkit.Same(t, "a row", set.Cover("> "+key[:9]), "> •••••••••")
}

func TestMask_EveryFormAgrees(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("abn\"\\/<&\n\té語😀 ")
	noise := func(n int) string {
		runes := make([]rune, n)
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 2000 {
		value := "S" + noise(14+random.IntN(20)) + "E"
		set := secret.FromEnv([]string{"TOKEN=" + value})
		before, between, after := noise(random.IntN(30)), noise(random.IntN(3)), noise(random.IntN(30))
		text, want := before+value+between+value+after, before+"‹masked TOKEN›"+between+"‹masked TOKEN›"+after
		testkit.Same(t, "as text", set.Mask(text), want)

		doc := testkit.Must(json.Marshal([]string{"plain", text}))
		var got []string
		testkit.Check(t, json.Unmarshal([]byte(set.MaskJSON(string(doc))), &got))
		testkit.Same(t, "as JSON", got, []string{"plain", want})
		line := set.MaskLine(append(doc, '\n'))
		testkit.Check(t, json.Unmarshal(line, &got))
		testkit.Same(t, "as a line", []any{len(line), got[1]}, []any{len(doc) + 1, strings.ReplaceAll(want, " TOKEN", "")})
		set.MaskJSON(string(doc[:random.IntN(len(doc))])) // a line may be cut anywhere

		var held, shown string
		for _, r := range text + "." {
			if held += string(r); random.IntN(3) == 0 || r == '.' {
				n := set.Settled(held)
				held, shown = held[n:], shown+set.Mask(held[:n])
			}
		}
		testkit.Same(t, "as a stream", shown, want+".")
	}
}

func TestRedact(t *testing.T) {
	for _, text := range []string{
		"PGPASSWORD=« psql -h db", "export API_KEY=«; make", "MYSQL_PWD=« mysql", "psql postgres://app:«@db/app", "mysql -u root -p« shop",
		"curl -u ann:« https://example.test", "deploy --password « --force", "deploy --api-token=«", "sshpass -p « ssh -p 22 box",
		"curl -H 'Authorization: «' x", "curl https://example.test/?access_token=«&page=2", "docker login -u ann -p «", "redis-cli -a « ping",
		"The password is «", "password: «", "aws configure set aws_secret_access_key «",
	} {
		testkit.Same(t, text, secret.Redact(strings.ReplaceAll(text, "«", "hunter2")), strings.ReplaceAll(text, "«", secret.Mark))
	}
	for _, text := range []string{
		`PGPASSWORD="two hunter2 words" psql`, `PGPASSWORD='cut in the hunter2`, `{"password":"hunter2"}`, `-d "{\"token\": \"hunter2\"}"`,
		"ALTER USER a PASSWORD 'hunter2'", "use sk-ant-hunter2aaaaaaaaaaaaaaaa", "echo Zx9hunter2Qw8Er7Ty6Ui5Op4As3",
		"-----BEGIN RSA PRIVATE KEY-----\nhunter2", `curl -H "X-Api-Key: hunter2"`,
	} {
		if got := secret.Redact(text); strings.Contains(got, "hunter2") {
			t.Errorf("%s became %s", text, got)
		}
	}
	for _, text := range []string{
		"go test ./internal/token -run TestPassword", "git show 3f786850e387550fdab836ed7e6dc881de23001b", "mkdir -p build && ssh -p 22 box",
		"Fixed the password reset, and added a token cache.", "cat /home/ann/src/shop2/internal/Checkout/handler.go", "CGO_ENABLED=0 make",
	} {
		testkit.Same(t, "harmless text", secret.Redact(text), text)
	}
	testkit.Same(t, "a mark", secret.Redact("KEY=‹masked KEY› make"), "KEY=‹masked› make")
}
