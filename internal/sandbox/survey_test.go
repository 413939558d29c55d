//go:build linux

package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/testkit"
)

func TestSweep_FindsWhatHasAppearedAndNothingElse(t *testing.T) {
	for name, c := range map[string]struct{ change, want string }{
		"nothing":                     {"true", ""},
		"new settings":                {"mkdir -p new/.claude; touch new/.claude/settings.json new/.mcp.json", "new/.claude new/.mcp.json"},
		"an empty folder":             {"mkdir -p new/.claude", ""},
		"a person saves a file anew":  {"touch saved; mv saved .mcp.json", ""},
		"a folder is moved":           {"mv app moved", ""},
		"and another takes its name":  {"mv app moved; mkdir -p app/.codex; touch app/.codex/config.toml", "app/.codex"},
		"a link is turned":            {"ln -sfn elsewhere .gemini", ".gemini"},
		"a link becomes a folder":     {"rm .gemini; mkdir .gemini; touch .gemini/settings.json", ".gemini"},
		"an expected path appears":    {"touch .lfsconfig", ".lfsconfig"},
		"behind a folder that's shut": {"mkdir shut; touch shut/opencode.json; chmod 100 shut", "shut/opencode.json"},
		"a repository":                {"mkdir -p new/.git bare/objects bare/refs; touch bare/HEAD", "disarm:bare disarm:new/.git"},
		"in node_modules":             {"mkdir -p node_modules/x; touch node_modules/x/.mcp.json", ""},
	} {
		t.Run(name, func(t *testing.T) {
			top := tree(t, "mkdir -p .git app/.codex shared; touch .mcp.json app/.codex/config.toml; ln -s shared .gemini")
			t.Cleanup(func() { _ = sandbox.RemoveAll(top) })
			survey, _ := sandbox.TakeSurvey(top, nil)
			survey.Expect(filepath.Join(top, ".lfsconfig"))
			shell(t, top, c.change)
			renamed, err := survey.Sweep(func(path string) ([]string, error) { return []string{"disarm:" + path}, nil })
			testkit.Check(t, err)
			slices.Sort(renamed)
			testkit.Same(t, "what was renamed", strings.ReplaceAll(strings.Join(renamed, " "), top+"/", ""), c.want)
			for _, path := range renamed {
				_, gone := os.Lstat(path)
				if _, err := os.Lstat(path + ".from-sandbox"); filepath.IsAbs(path) && (gone == nil || err != nil) {
					t.Errorf("%s was not put aside: %v", path, err)
				}
			}
		})
	}
}

func TestPlaceholders_GoOnlyWhenEmptyAndUnused(t *testing.T) {
	top := tree(t, "mkdir .agents; touch .mcp.json")
	first := sandbox.PlaceholdersIn([]string{top})
	testkit.Check(t, first.Make())
	second := sandbox.PlaceholdersIn([]string{top})
	testkit.Same(t, "a second sandbox's", second, first)
	shell(t, top, "touch .claude/settings.local.json")
	names := func() (all []string) {
		for _, entry := range testkit.Must(os.ReadDir(top)) {
			all = append(all, entry.Name())
		}
		return all
	}
	before := names()
	first.Remove(second)
	testkit.Same(t, "the folder while another has them", names(), before)
	second.Remove(nil)
	testkit.Same(t, "the folder in the end", names(), []string{".agents", ".claude", ".mcp.json"})
}
