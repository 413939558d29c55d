package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

func TestNative_BehindASlowWrapper(t *testing.T) {
	d := nativeDesk(t)
	wrapper := filepath.Join(d.Bin, "claude")
	testkit.Check(t, os.Remove(wrapper))
	testkit.Check(t, os.WriteFile(wrapper, []byte("#!/bin/sh\nuntil [ -e $HOME/seated ]; do sleep 0.1; done; sleep 2.5\n'"+testkit.Claude(t)+"' \"$@\"\necho >$HOME/quit\n"), 0o700))
	d.Up()
	tui := d.Shell(100, 40).Launch("reins", "claude", "--permission-mode", "manual")
	s := d.seated(tui)
	d.WriteFile("seated", "")
	s.Await("manual mode on")
	s.typed("one")
	first := d.Session(s.id).AgentSession
	s.typed("/clear")
	s.typed("two")
	d.same("a new conversation", d.Session(s.id).AgentSession != first, true)
	s.Say("/resume " + first)
	testkit.Eventually(t, "the first conversation", func() bool { return d.Session(s.id).AgentSession == first })
	s.rest()
	s.typed("three")
	d.same("each prompt once", strings.Fields(strings.Join(d.Texts(s.id, api.EventPrompt), " ")), []string{"one", "/clear", "two", "three"})
	d.same("changes of conversation, and asks", []int{len(d.Notices(s.id, "conversation_reset")), len(d.Events(s.id, api.EventAsk))}, []int{2, 0})

	pid := d.Session(s.id).Terminal.PID
	d.stopped(s.id)
	d.same("the agent runs, and its wrapper saw it quit", []bool{proc.Running(pid), d.Exists("quit")}, []bool{false, true})

	// A fork copies its history, whose tokens have been counted. Claude wraps a tall paste in tags.
	testkit.Check(t, os.Remove(wrapper))
	d.Link("claude", testkit.Claude(t))
	fork := d.sit("--resume", first, "--fork-session")
	fork.typed("a\nb\nc\nd\ne")
	d.same("the fork's prompts", d.Texts(fork.id, api.EventPrompt), []string{"a\nb\nc\nd\ne"})
	d.same("its tokens, three times", 3*d.Session(fork.id).Usage.Tokens(), d.Session(s.id).Usage.Tokens())
}
