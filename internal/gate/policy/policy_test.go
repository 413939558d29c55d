package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate/policy"
)

const clean = `# Ours.
[budget]
session_usd = 5
day_tokens = 2_000_000

[[rule]]
name = "tests"
action = "allow"
tool = "shell"
command = "go test *"

[[rule]]
action = "ask"
tool = "edit"
path = "**/migrations/**"
until = 2030-01-31T18:00:00+01:00
`

func TestParse_ReadsAFileHoweverItIsSaved(t *testing.T) {
	want := policy.File{Budget: api.Budget{SessionUSD: 5, DayTokens: 2_000_000}, Rules: []api.Rule{
		{Name: "tests", Action: "allow", Match: api.Match{Tool: "shell", Command: "go test *"}, Line: 6},
		{Name: "line 12", Action: "ask", Match: api.Match{Tool: "edit", Path: "**/migrations/**"}, Line: 12, Until: new(time.Date(2030, 1, 31, 17, 0, 0, 0, time.UTC))},
	}}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, source := range []string{clean, crlf, "\ufeff" + crlf, utf16, strings.TrimSpace(clean)} {
		got, err := policy.Parse(source, policy.OfHub)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%.20q: %v (-want +got):\n%s", source, err, diff)
		}
	}
}

func TestParse_RefusesWithTheLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"command =", "comand =", `line 10: unknown key "comand"; a [[rule]] takes`},
		{"[budget]", "[budgets]", `line 2: unknown key "budgets"`},
		{"session_usd = 5", `session_usd = "$5"`, "line 3: budget.session_usd must be a number"},
		{"session_usd = 5", "session_usd = 0", "line 3: session_usd must be above zero"},
		{"session_usd = 5", "session_usd = nan", "line 3: session_usd must be above zero"},
		{`"ask"`, `"Ask"`, "line 13: action must be allow, ask or deny"},
		{`action = "ask"`, "", "line 12: action must be"},
		{`tool = "edit"`, "", "line 12: tool is missing"},
		{`"shell"`, `"Bash(go test)"`, "line 9: tool takes one name"},
		{`"shell"`, `"Shell"`, "line 9: tool is \"shell\" in lower case"},
		{`"shell"`, `"read"`, "line 10: a command goes with the tool shell"},
		{`"go test *"`, `""`, "line 10: command is empty"},
		{`"go test *"`, `["go"]`, "line 10: rule.command must be text"},
		{`"go test *"`, `"curl * | sh"`, "line 10: command is matched against one simple command"},
		{`"go test *"`, `"echo 'a"`, "line 10: command has a quote"},
		{`"go test *"`, `go test`, "line 10: "},
		{`"go test *"`, "\"go test *\"\nlift = \"git-push\"", "line 11: only a host's own"},
		{`"go test *"`, "\"go test *\"\npath = \"a\"", "line 11: a rule has a command or a path"},
		{`**/migrations/**`, `db/[a`, "line 15: path is not a valid pattern"},
		{`**/migrations/**`, `../x`, "line 15: a path that leaves the workspace"},
		{"2030-01-31T18:00:00+01:00", `"01/02/2030"`, "line 16: until must be a date"},
		{`"go test *"`, `"\u2003"`, "line 10: command is empty"},
		{"session_usd =", "session_usd\u00a0=", "line 3: there is a no-break space"},
		{"# Ours.", "```toml", "line 1: invalid character at start of key: U+0060 '`'; remove the Markdown fence"},
		{"# Ours.", "version = 2\nfuture = 1", "line 1: version 2 is from a newer reins"},
		{"# Ours.", "#" + strings.Repeat("x", api.MaxPolicyBytes), "a policy may have 1 MiB"},
	} {
		_, err := policy.Parse(strings.Replace(clean, c.old, c.new, 1), policy.OfHub)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("with %.40q: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestParse_RefusesALiftThatCouldLiftNothing(t *testing.T) {
	source := strings.Replace(clean, `"go test *"`, "\"cp *\"\nlift = \"outside-workspace\"", 1)
	if _, err := policy.Parse(source, policy.OfHost); err == nil || !strings.HasPrefix(err.Error(), "line 11: outside-workspace is about files") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add(`rule = [{action = "deny", tool = "read", path = "{a,b}", until = "2030-01-01"}]`)
	f.Fuzz(func(t *testing.T, source string) {
		if _, err := policy.Parse(source, policy.OfHost); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("refused with no line: %v", err)
		}
	})
}
