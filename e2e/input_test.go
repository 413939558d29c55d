package e2e_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestBadInput_Starting(t *testing.T) {
	m := rig.Bare(t)
	rig.Contains(t, m.Expect(1, "host").Stderr, "not paired", "reins pair")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	defer taken.Close()
	rig.Contains(t, m.Expect(1, "up", "--listen", taken.Addr().String()).Stderr, "in use", "--listen")
	rig.Contains(t, m.Expect(1, "up", "--detach", "--listen", taken.Addr().String()).Stderr, "in use")
	rig.Contains(t, m.Expect(1, "up", "--listen", m.Addr, "--root", "nowhere").Stderr, "no folder nowhere")

	m.WriteFile(".reins/config.toml", "[hub]\n\nlisetn = \"127.0.0.1:1\"\n")
	rig.Contains(t, m.Expect(1, "up").Stderr, "lisetn", "3")
	m.WriteFile(".reins/config.toml", "\ufeff[hub]\r\nlisten = \""+m.Addr+"\"\r\n[host]\r\nname = \"from-file\"\r\n")
	up := m.Serve("up")
	testkit.Same(t, "the host's name", rig.JSON[[]api.Host](m, "hosts")[0].Name, "from-file")

	rig.Contains(t, m.Expect(1, "up", "--listen", rig.FreeAddr(t)).Stderr, "already running", "reins down")
	m.Must("ls")
	up.Kill()
	rig.Contains(t, m.Expect(1, "run", "hello").Stderr, m.Addr, "reins up")
}

func TestBadInput_Sessions(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up("--root", m.Work)
	testkit.Check(t, os.Symlink(m.Bin, filepath.Join(m.Work, "way-out")))
	for why, args := range map[string][]string{
		"no folder":          {"--cwd", "missing"},
		"outside the roots":  {"--cwd", m.Home},
		"way-out is outside": {"--cwd", "way-out"},
		"not a mode":         {"--mode", "yolo"},
		"not an effort":      {"--effort", "extreme"},
		"no agent called":    {"--agent", "nobody"},
		"No host is called":  {"--host", "elsewhere"},
	} {
		rig.Contains(t, m.Expect(1, append([]string{"run", "--detach", "hello"}, args...)...).Stderr, why)
	}
	testkit.Same(t, "sessions made by refused requests", len(rig.JSON[[]api.Session](m, "ls")), 0)

	// The longest prompt, of the character that JSON makes longest, goes through.
	testkit.Same(t, "the longest prompt", m.Start("a"+strings.Repeat("\x01", api.MaxPromptBytes-1), "run", "-")().Code, 0)

	rig.Contains(t, m.Expect(1, "show", "zzzzzzzzzzzz").Stderr, "No session", "reins ls")
	rig.Contains(t, m.Expect(1, "approve", "%").Stderr, "No ask", "reins inbox")
	// Among 33 ids, two start alike.
	for seen := map[byte]string{}; ; {
		id := m.Run("hello")
		if other := seen[id[0]]; other != "" {
			rig.Contains(t, m.Expect(1, "stop", id[:1]).Stderr, "ambiguous", id, other)
			break
		}
		seen[id[0]] = id
	}
}

func TestBadAgent(t *testing.T) {
	m := rig.Bare(t)
	rig.Contains(t, m.Up().Greeting(), "No agent is on this PATH", "npm install -g @anthropic-ai/claude-code")
	rig.Contains(t, m.Expect(11, "run", "hello").Stderr, "`claude` is not on the PATH")
	session := rig.JSON[[]api.Session](m, "ls")[0]
	testkit.Same(t, "the session", []any{session.Status, session.Failure.Code}, []any{api.StatusFailed, api.CodeAgentMissing})
	testkit.Same(t, "the prompt", desk{m}.promptStates(session.ID), []api.PromptState{api.PromptFailed})

	m.WriteFile("bin/claude", "#!/bin/sh\nprintf 'the disk \\033[31mis on fire\\n' >&2\nexit 3\n")
	m.Must("send", session.ID, "again")
	rig.Contains(t, m.Wait(session.ID, 11).Stderr, "exited with status 3 while starting", "is on fire")
	rig.Contains(t, m.Expect(1, "models").Stderr, "is on fire")

	m.WriteFile("bin/claude", "not a program")
	rig.Contains(t, m.Expect(11, "run", "hello").Stderr, "could not be started")

	m.WriteFile("bin/claude", "#!/bin/sh\nexec sleep 900\n")
	id := m.Run("hello")
	m.Must("stop", id)
	m.AwaitStatus(id, api.StatusStopped)
	m.Wait(id, 11)
}

func TestKey_NeverStartsASecond(t *testing.T) {
	m := rig.WithStandIn(t)
	up := m.Up()
	var racers []func() rig.Result
	for range 4 {
		racers = append(racers, m.Start("", "run", "--detach", "--key", "nightly", "hello"))
	}
	id := m.Run("--key", "nightly", "hello")
	for _, wait := range racers {
		testkit.Same(t, "a racer's session", strings.TrimSpace(wait().Stdout), id)
	}
	m.Must("send", id, "--key", "once", "more")
	up.Kill()
	m.Up()
	testkit.Same(t, "the session after a restart", m.Run("--key", "nightly", "hello"), id)
	rig.Contains(t, m.Expect(1, "run", "--detach", "--key", "nightly", "something else").Stderr, "different request", id)
	m.Must("send", id, "--key", "once", "more")
	m.Wait(id, 0)
	testkit.Same(t, "sessions", len(rig.JSON[[]api.Session](m, "ls")), 1)
	testkit.Same(t, "prompts", m.Texts(id, api.EventPrompt), []string{"hello", "more"})
	m.Must("rm", id)
	rig.Contains(t, m.Expect(1, "run", "--detach", "--key", "nightly", "hello").Stderr, "nightly", "removed")
}

func TestRemove(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	id := m.Run("lines 100000")
	m.Wait(id, 0)
	blob := m.Events(id, api.EventMessage)[0].Blob
	m.Must("send", id, "go 100000 50 0")
	rig.Contains(t, m.Expect(1, "rm", id).Stderr, "--force")
	m.Must("rm", id, "--force")

	rig.Contains(t, m.Expect(1, "logs", id).Stderr, "No session")
	_, err := m.Client().Download(t.Context(), blob.ID)
	_ = refusal(t, err, api.CodeNotFound)
	m.AwaitNoRuns()
	m.Must("run", "hello")
}
