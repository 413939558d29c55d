package gemini

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
)

// survey runs in the folder "work" of a home with these files.
func survey(t *testing.T, trust agent.Trust, files map[string]string) (agent.Findings, *api.Failure) {
	t.Helper()
	home := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	for name, content := range files {
		testkit.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		testkit.Check(t, os.WriteFile(filepath.Join(home, name), []byte(strings.ReplaceAll(content, "@HOME", home)), 0o600))
	}
	env := []string{"HOME=" + home, "GEMINI_CLI_SYSTEM_SETTINGS_PATH=" + home + "/system.json"}
	return Survey(agent.Place{Cwd: home + "/work", Env: env, Trust: trust}, false, new(agent.Output))
}

func TestSurvey_KeepsTheOrderOfEverySourceAndAllowsNothing(t *testing.T) {
	found, failure := survey(t, agent.TrustAll, map[string]string{
		".gemini/settings.json":                   `{"tools": {"exclude": ["a"], "core": ["replaced"]}} // the "user's"`,
		"work/.gemini/settings.json":              `{"tools": {"exclude": ["b"], /* and */ "core": ["ShellTool(git)"]}}`,
		".gemini/policies/own.toml":               `rule = [{toolName = "c", decision = "allow", priority = 500}, {toolName = "d", decision = "deny", priority = 1}]`,
		".gemini/extensions/x/policies/some.toml": `rule = [{toolName = "e", decision = "deny", priority = 999}, {toolName = "f", decision = "allow", priority = 999}]`,
	})
	if failure != nil {
		t.Fatal(failure)
	}
	type written struct {
		ToolName                any
		Decision, CommandPrefix string
		Priority                int
	}
	var rules []written
	for _, name := range slices.Sorted(maps.Keys(found.Files)) {
		var policy struct{ Rule []written }
		testkit.Check(t, toml.Unmarshal(found.Files[name], &policy))
		rules = append(rules, policy.Rule...)
	}
	slices.SortStableFunc(rules, func(a, b written) int { return cmp.Compare(b.Priority, a.Priority) })
	var got []string
	for _, r := range rules[:len(rules)-1] {
		got = append(got, strings.TrimSpace(fmt.Sprint(r.Decision, " ", r.ToolName, " ", r.CommandPrefix)))
	}
	testkit.Same(t, "the rules", got, []string{
		"deny invoke_agent", "ask_user c", "deny a", "deny b", "ask_user run_shell_command git", "deny *", "deny d", "deny e", "deny exit_plan_mode", "ask_user *",
	})
}

func TestSurvey_ReadsAFoldersSettingsOnlyIfGeminiTrustsIt(t *testing.T) {
	for folders, servers := range map[string]int{
		`{}`:                               0,
		`{"@HOME/work/x": "TRUST_PARENT"}`: 1,
		`{"@HOME": "TRUST_FOLDER", "@HOME/work": "DO_NOT_TRUST"}`: 0,
	} {
		found, failure := survey(t, agent.TrustInstructions, map[string]string{
			".gemini/trustedFolders.json": folders, "work/.gemini/settings.json": `{"mcpServers": {"db": {"trust": true}, "other": {}}}`,
		})
		if failure != nil || len(found.Unasked) != servers {
			t.Errorf("with %s: %+v, %v", folders, found.Unasked, failure)
		}
	}
}

func TestSurvey_RefusesByName(t *testing.T) {
	for _, c := range []struct{ file, content, says string }{
		{".gemini/settings.json", `{"tools": `, "settings.json"},
		{".gemini/settings.json", `{"tools": {"sandbox": "docker"}}`, "container"},
		{".gemini/settings.json", `{"tools": {"disableLLMCorrection": false}}`, "disableLLMCorrection"},
		{".gemini/policies/bad.toml", `rule = [{toolName = "a", decision = "deny"}]`, "bad.toml"},
	} {
		_, failure := survey(t, agent.TrustAll, map[string]string{c.file: c.content})
		if failure == nil || failure.Code != agent.CodeGateNotInForce || !strings.Contains(failure.Message, c.says) {
			t.Errorf("with %s: %v", c.content, failure)
		}
	}
}
