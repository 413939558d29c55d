package home_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func TestLoadConfig_Sandbox(t *testing.T) {
	got, err := load(t, `[host]
sandbox = "always"
sandbox_write = ["~/.gradle/", "/users/me2"]
sandbox_read = ["~/.npmrc"]
[agents.codex]
sandbox_write = ["~/.codex/extra"]
sandbox_domains = ["*.example.com", "model.test:8443", "10.0.0.1", "[::1]:80"]
`)
	testkit.Check(t, err)
	testkit.Same(t, "the host", got.Host, home.HostConfig{
		Sandbox: home.SandboxAlways, SandboxWrite: []string{"/users/me/.gradle", "/users/me2"}, SandboxRead: []string{"/users/me/.npmrc"},
	})
	testkit.Same(t, "the agent", got.Agents["codex"], home.Agent{
		SandboxWrite: []string{"/users/me/.codex/extra"}, SandboxDomains: []string{"*.example.com", "model.test:8443", "10.0.0.1", "[::1]:80"},
	})
}

func TestLoadConfig_GivesTheLineOfABadValue(t *testing.T) {
	for text, want := range map[string]string{
		"[host]\nsandbox = 'never'":                             `line 2: host.sandbox must be "always"`,
		"[host]\nsandbox = true":                                `line 2: host.sandbox must be "always"`,
		"[host]\nsandbox_write = [\n'/a',\n# c\n'b',\n]":        `line 5: host.sandbox_write: "b" must be an absolute path`,
		"[host]\nsandbox_write = ['~']":                         `line 2: host.sandbox_write: "~" is or contains your home`,
		"[host]\nsandbox_write = ['~/a/../..']":                 "contains your home",
		"[host]\nsandbox_write = ['/']":                         "contains your home",
		"[host]\nsandbox_write = '~/a'":                         "line 2: host.sandbox_write must be a list of paths",
		"\nhost.sandbox_read = ['$HOME/a']":                     "line 2: host.sandbox_read",
		"\nHost = {name = 'a', Sandbox_Read = ['/a',\n'']}":     "line 3: host.sandbox_read",
		"[agents.b]\ncommand = ['b']\n[agents.a]\n":             "line 3: agents.a.command must be",
		"[agents.a]\nsandbox_write = ['/a']":                    "line 1: agents.a.command must be",
		"[agents.codex]\ncommand = []":                          "line 2: agents.codex.command must be",
		"[agents.codex]\nsandbox_write = ['~/']":                "line 2: agents.codex.sandbox_write",
		"[agents.codex]\nsandbox_domains = 'a.test'":            "line 2: agents.codex.sandbox_domains must be a list of names",
		"[agents.codex]\nsandbox_domains = ['https://a.test']":  "line 2: agents.codex.sandbox_domains",
		"[agents.codex]\nsandbox_domains = ['a.test',\n'a b']":  "line 3: agents.codex.sandbox_domains",
		"[host]\nname = 'a'\nallow = ['keys',\n'all']":          `line 4: host.allow: there is no "all"`,
		"[hub]\n[host]\nenv = 'none'":                           "line 3: host.env must be",
		"[host]\nmax_sessions = -1":                             "line 2: host.max_sessions",
		"[host]\nlabels = ['-']":                                "line 2: host.labels",
		"[host]\nroots = ['/a',\n'b']":                          "line 3: host.roots",
		"[protocol9]\nagent_home = 'a'":                         "line 2: protocol9.agent_home",
		"[[notify]]\nntfy = 'https://a.test/t'\n\n[[notify]]\n": "line 4: [[notify]] number 2",
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if _, err := load(t, saved); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %s", saved, err, want)
			}
		}
	}
}

func TestLoadConfig_KeepsTheSandboxFromTheReinsHome(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	parent := t.TempDir()
	dir, alias := home.Dir(filepath.Join(parent, "state")), filepath.Join(t.TempDir(), "alias")
	testkit.Check(t, dir.Ensure())
	testkit.Check(t, os.Symlink(string(dir), alias))
	for _, setting := range []string{
		"sandbox_write = ['" + parent + "']", "sandbox_write = ['" + alias + "']", "sandbox_write = ['" + alias + "/new/deep']",
		"sandbox_read = ['" + alias + "/login.json']",
	} {
		testkit.Check(t, dir.WriteFile("config.toml", []byte("[host]\n"+setting)))
		if _, err := dir.LoadConfig(); err == nil || !strings.Contains(err.Error(), "the reins home") {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestBuiltinAgents_AreThoseOfTheHost(t *testing.T) {
	var names []string
	for _, p := range builtin.Programs() {
		names = append(names, p.Name)
	}
	testkit.Same(t, "their names", home.BuiltinAgents, slices.Sorted(slices.Values(names)))
}

func TestGuard(t *testing.T) {
	user, dir := t.TempDir(), home.Dir(t.TempDir())
	t.Setenv("HOME", user)
	t.Setenv("REINS_TOKEN", "")
	hash := func(token string) []byte {
		sum := sha256.Sum256([]byte(token))
		return sum[:]
	}
	outright := home.Guard{Guarded: true}
	testkit.Same(t, "a bare host", dir.Guard(home.Config{}), home.Guard{})
	testkit.Same(t, "a database in the settings", dir.Guard(home.Config{Hub: home.HubConfig{DB: "postgres://db.test/reins"}}), outright)

	t.Setenv("REINS_TOKEN", "one\n")
	testkit.Check(t, dir.ChooseLogin(home.Login{URL: "http://hub.test", Token: "two"}, true))
	testkit.Same(t, "logins", dir.Guard(home.Config{}), home.Guard{Guarded: true, Logins: [][]byte{hash("one"), hash("two")}})

	usual := home.Dir(filepath.Join(user, ".reins"))
	testkit.Check(t, usual.Ensure())
	for _, file := range []string{dir.Path("hub.db"), usual.Path("hub.db"), usual.Path("login.json")} {
		testkit.Check(t, os.WriteFile(file, []byte("{"), 0o600))
		testkit.Same(t, file, dir.Guard(home.Config{}), outright)
		testkit.Same(t, "if its owner allows", dir.Guard(home.Config{Host: home.HostConfig{Allow: []home.Power{home.AllowUnconfined}}}), home.Guard{})
		testkit.Check(t, os.Remove(file))
	}
}
