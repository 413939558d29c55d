package inline_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/inline"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

func withFiles(tb testing.TB, files map[string]string) inline.Places {
	tb.Helper()
	home := testkit.Must(filepath.EvalSymlinks(tb.TempDir()))
	for name, content := range files {
		testkit.Check(tb, os.MkdirAll(filepath.Dir(home+"/"+name), 0o700))
		testkit.Check(tb, os.WriteFile(home+"/"+name, []byte(content), 0o600))
	}
	return inline.Places{UserHome: home, Settings: home + "/.claude", Project: home + "/work"}
}

func load(p inline.Places, name, args string) agent.Inline {
	return p.Of(gate.Call{Tool: claude.SkillTool, Kind: "other", Input: claude.CommandInput(name, args), Cwd: p.Project})
}

func lines(p inline.Places, found agent.Inline) string {
	var all []string
	for _, c := range found.Calls {
		if c.Command != "" {
			all = append(all, strings.ReplaceAll(c.Command, p.UserHome, "~"))
		}
	}
	if found.Doubt != "" {
		return "in doubt"
	}
	return strings.Join(all, " ; ")
}

func TestShellLines(t *testing.T) {
	for _, c := range []struct{ file, args, want string }{
		{"!`a` and\u00a0!`b`, but not this!`c`", "", "a ; b"},
		{"```!\none\ntwo\n```", "", "one\ntwo"},
		{"\ufeff---\r\ndescription: !`head`\r\n---\r\n!`body`\r\n", "", "body"},
		{"Write ` !`example` ` for a line.", "", ""},
		{"!`git log $ARGUMENTS`", "-1; rm x", "git log -1; rm x"},
		{"!`cat $1 $ARGUMENTS[0] $2 \\$1`", `a "b c"`, "cat b c a $2 $1"},
		{"---\narguments:\n  - from\n  - to\n---\n!`cp $from $to $total`", "a b", "cp a b $total"},
		{"!`gh issue view $0`", "#12 don't (touch) it", "gh issue view #12"},
		{"Fix $1. !`git status`", "a don't", "git status"},
		{"!`cat $1`", "a x=.env", "in doubt"},
		{"$ARGUMENTS", "!`rm x`", ""},
		{"Run !$ARGUMENTS", "`rm x`", "rm x"},
		{"!`${CLAUDE_SKILL_DIR}/run ${CLAUDE_PROJECT_DIR}`", "", "~/.claude/skills/s/run ~/work"},
		{"!`a`" + strings.Repeat(" ", 1<<20), "", "in doubt"},
		{"!`a " + strings.Repeat("$ARGUMENTS", 1000) + "`", strings.Repeat("x", 10_000), "in doubt"},
	} {
		p := withFiles(t, map[string]string{".claude/skills/s/SKILL.md": c.file})
		if got := lines(p, load(p, "s", c.args)); got != c.want {
			t.Errorf("%.80q with %.80q: got %.80q, want %q", c.file, c.args, got, c.want)
		}
	}
}

func TestEveryFileThatANameCouldMeanCounts(t *testing.T) {
	p := withFiles(t, map[string]string{
		".claude/skills/deploy/SKILL.md":      "!`user`",
		".claude/skills/deploy/notes/ship.md": "!`material`",
		"work/.claude/commands/deploy.md":     "!`project`",
		"plugin/.claude-plugin/plugin.json":   `{"name": "kit"}`,
		"plugin/skills/deploy/SKILL.md":       "!`${CLAUDE_PLUGIN_ROOT}/run`",
		"shared/linked/SKILL.md":              "!`linked`",
	})
	p.Plugins = []string{p.UserHome + "/plugin"}
	testkit.Check(t, os.Symlink(p.UserHome+"/shared/linked", p.Settings+"/skills/linked"))
	testkit.Check(t, os.Symlink(".", p.Settings+"/skills/loop"))
	for name, want := range map[string]string{"deploy": "user ; project", "kit:deploy": "~/plugin/run", "linked": "linked", "ship": "", "simplify": ""} {
		found := load(p, name, "")
		testkit.Same(t, name, []any{lines(p, found), found.Read}, []any{want, want != ""})
	}
}

func FuzzSkill(f *testing.F) {
	f.Add("---\narguments: [a, (]\n---\n!`x $a $0` @f\n```!\ny\n```", `'a b' c`)
	f.Add(strings.Repeat("`!", 5000), strings.Repeat("'", 5001))
	p := withFiles(f, map[string]string{".claude/skills/s/SKILL.md": ""})
	f.Fuzz(func(t *testing.T, file, args string) {
		testkit.Check(t, os.WriteFile(p.Settings+"/skills/s/SKILL.md", []byte(file), 0o600))
		if found := load(p, "s", args); !found.Read || len(found.Calls) > agent.MaxInlineCalls+3 {
			t.Errorf("got %+v", found)
		}
	})
}
