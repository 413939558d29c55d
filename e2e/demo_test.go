package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestDemo(t *testing.T) {
	m := rig.WithStandIn(t) // an agent of the user's own, which the demo must not offer
	m.WriteFile(".gitconfig", "[commit]\ngpgsign = true\n")
	m.Env = append(m.Env, "REINS_DB="+filepath.Join(m.Home, "theirs.db"), "REINS_LISTEN=not an address")
	screen := m.Terminal("demo")
	rig.Contains(t, screen.Await("Ctrl-C ends the demo"), "scripted", "#/signin/")
	home := regexp.MustCompile(`REINS_HOME=(\S+)`).FindStringSubmatch(screen.Screen())[1]
	m.Env = append(m.Env, "REINS_HOME="+home)
	rig.Contains(t, m.Must("agents"), "scripted", "the default there")
	if agents := rig.JSON[[]api.Host](m, "hosts")[0].Agents; !slices.Equal(agents, []string{"scripted"}) {
		t.Errorf("the demo offers %q", agents)
	}

	sessions := rig.JSON[[]api.Session](m, "ls")
	if len(sessions) != 3 {
		t.Fatalf("sessions: %+v", sessions)
	}
	release, deploy, fix, repo := sessions[0].ID, sessions[1].ID, sessions[2].ID, sessions[0].Cwd
	git := func(args ...string) string {
		out, err := m.Command("git", append([]string{"-C", repo}, args...)...).Output()
		testkit.Check(t, err)
		return string(out)
	}
	open := func(session string, shows ...string) string {
		t.Helper()
		rig.Contains(t, m.Expect(10, "wait", session).Stdout, shows...)
		return rig.JSON[[]api.Ask](m, "inbox", "--session", session)[0].ID
	}
	log := func(session string) string {
		m.Must("wait", session)
		return m.Must("logs", session)
	}

	denied := log(deploy)
	rig.Contains(t, denied, "The gate denied", "I was refused `.env`")
	if strings.Contains(denied, "made-up-for-the-demo") {
		t.Errorf("the secret was read:\n%s", denied)
	}

	m.Must("approve", open(fix, `-if [ "$cups" -gt 10 ]`, `+if [ "$cups" -ge 10 ]`))
	m.Must("approve", open(fix, "git commit"))
	rig.Contains(t, log(fix), "FAIL  10 cups", "ok    10 cups", "Fixed and committed")
	rig.Contains(t, git("show"), `+if [ "$cups" -ge 10 ]`)

	m.Must("deny", open(release, "sh release.sh"), "-m", "never release on a Friday")
	rig.Contains(t, log(release), "I did not do it")
	if tags := git("tag"); tags != "v1.0.0\n" {
		t.Errorf("tags after a denial: %q", tags)
	}
	m.Must("send", release, "release it after all")
	m.Must("approve", open(release, "sh release.sh"))
	m.Must("approve", open(release, "rule git-push"))
	rig.Contains(t, log(release), "> never release on a Friday", "Released")
	rig.Contains(t, git("ls-remote", "origin"), "v1.1.0")

	m.Must("send", deploy, "what can you do?")
	rig.Contains(t, log(deploy), "no model is behind me")
	m.Must("send", deploy, "run touch later")
	m.Expect(10, "wait", deploy)

	screen.Keys("C-c")
	screen.Await("[exit 0]")
	if _, err := os.Stat(filepath.Dir(home)); !os.IsNotExist(err) {
		t.Errorf("the demo's folder is left: %v", err)
	}
	if m.Exists(".reins") || m.Exists("theirs.db") {
		t.Error("the demo used the user's own home or database")
	}
}
