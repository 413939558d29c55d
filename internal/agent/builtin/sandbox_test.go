//go:build unix

package builtin_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

type files map[string]string

func machineWith(t *testing.T, all files) gate.Gate {
	t.Helper()
	home := t.TempDir()
	for name, content := range all {
		testkit.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		testkit.Check(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
	}
	return gate.Gate{UserHome: home}
}

func TestNeeds_OpenOnlyTheModelsAddressesAndKeys(t *testing.T) {
	const keys = "ANTHROPIC_API_KEY OPENAI_API_KEY GITHUB_TOKEN OWN_KEY AWS_SECRET_ACCESS_KEY"
	for _, c := range []struct {
		command, env string
		files        files
		urls, keys   string
		logins       int
	}{
		{"claude", "", files{"work/.claude/settings.json": `{"env": {"ANTHROPIC_BASE_URL": "https://no"}}`}, "api.anthropic.com platform.claude.com", "ANTHROPIC_API_KEY", 1},
		{"claude", "", files{".claude/settings.json": `{"apiKeyHelper": "x", "env": {"ANTHROPIC_BASE_URL": "https://own"}}`}, "own", "ANTHROPIC_API_KEY", 0},
		{"claude", "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=r AWS_BEARER_TOKEN_BEDROCK=x", nil, "bedrock-runtime.r.amazonaws.com bedrock.r.amazonaws.com", "ANTHROPIC_API_KEY", 0},
		{"claude", "CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=global", nil, "aiplatform.googleapis.com oauth2.googleapis.com", "ANTHROPIC_API_KEY", 0},
		{"codex", "", files{"work/.codex/config.toml": `openai_base_url = "https://no"`}, "api.openai.com auth.openai.com chatgpt.com", "OPENAI_API_KEY", 1},
		{"codex -c model_provider=ollama", "", nil, "http://localhost:11434", "", 0},
		{"codex -c model_provider=own", "", files{
			".codex/config.toml": `model_providers.own = {base_url = "https://own", env_key = "OWN_KEY"}`,
		}, "own", "OWN_KEY", 0},
		{"opencode", "GITHUB_TOKEN=x", files{"work/opencode.json": `{"provider": {"p": {"api": "https://no"}}}`}, "opencode.ai", "", 0},
		{"opencode", "OPENAI_API_KEY=x", files{
			".local/share/opencode/auth.json": `{"rare": {"type": "api"}}`, ".cache/opencode/models.json": `{"rare": {"api": "https://rare"}, "unused": {"api": "https://no"}}`,
		}, "api.openai.com rare", "OPENAI_API_KEY", 1},
		{"opencode", "ANTHROPIC_API_KEY=x", files{".config/opencode/url": "https://own\n", ".config/opencode/opencode.jsonc": `{"disabled_providers": ["anthropic"],
			"provider": { // "old": {"options": {"baseURL": "https://no", "apiKey": "{env:GITHUB_TOKEN}"}},
			"own": {"options": {"baseURL": "{file:url}", "apiKey": "{env:OWN_KEY}"}},}}`}, "own", "OWN_KEY", 0},
		{"gemini", "", files{".gemini/.env": "export GOOGLE_GEMINI_BASE_URL='https://own'\n"}, "own", "", 0},
		{"gemini", "", files{".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`}, "cloudcode-pa.googleapis.com oauth2.googleapis.com", "", 1},
	} {
		machine, command := machineWith(t, c.files), strings.Fields(c.command)
		place := agent.Place{Command: command, Cwd: machine.UserHome + "/work", Env: strings.Fields(c.env), Trust: agent.TrustAll}
		n := builtin.Named(command[0]).Needs(machine, place, agent.Launch{})
		urls := strings.ReplaceAll(strings.Join(slices.Compact(slices.Sorted(slices.Values(n.URLs))), " "), "https://", "")
		inherited := slices.DeleteFunc(strings.Fields(keys), func(name string) bool { return !n.Inherits(name) })
		testkit.Same(t, c.command+" "+c.env, []any{urls, strings.Join(inherited, " "), len(n.Logins)}, []any{c.urls, c.keys, c.logins})
	}
}

func TestNeeds_ShowWhatTheSettingsName(t *testing.T) {
	machine := machineWith(t, files{
		".claude/settings.json": `{"statusLine": {"command": "~/.claude/own/line ~/.claude/projects"}, "permissions": {"deny": ["Read(~/.claude/private/**)"]}}`,
		".claude/own/line":      "", ".claude/private/x": "", ".claude/projects/x": "", ".claude/local/claude": "", ".claude/unknown": "",
	})
	n := builtin.Named("claude").Needs(machine, agent.Place{Cwd: machine.UserHome + "/work"}, agent.Launch{})
	testkit.Same(t, "readable", n.Readable, []string{machine.ClaudeFolder() + "/local", machine.ClaudeFolder() + "/own"})
}

func TestTranscripts_ReadNoPipeAndFollowNoLinkOut(t *testing.T) {
	const entry = `{"type":"user","uuid":"u","message":{"role":"user","content":"hello"}}` + "\n"
	machine := machineWith(t, files{"secret": entry, ".claude/projects/p/plain.jsonl": entry, ".claude/projects/p/huge.jsonl": entry})
	in := func(id string) string { return machine.ClaudeFolder() + "/projects/p/" + id + ".jsonl" }
	testkit.Check(t, os.Symlink(machine.UserHome+"/secret", in("link")))
	testkit.Check(t, syscall.Mkfifo(in("pipe"), 0o600))
	testkit.Check(t, os.Truncate(in("huge"), 1<<40))
	transcripts := builtin.Named("claude").Transcripts
	for _, id := range []string{"plain", "link", "pipe", "huge"} {
		var visited, recalled bool
		transcripts.Lines(machine, in(id), func([]byte) { visited = true })
		gap := agent.Gap{Path: in(id), End: agent.WholeFile}
		testkit.Check(t, transcripts.NewReader().Recall(gap, new(agent.Output), func(string) error { recalled = true; return nil }))
		_, err := transcripts.Scheduled(machine, id, time.Now())
		if read := id == "plain"; visited != read || recalled && !read || (err == nil) != read {
			t.Errorf("%s: visited %v, recalled %v, scheduled: %v", id, visited, recalled, err)
		}
	}
}
