package e2e_test

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/screen"
)

// oddMentions are the ways, beside a plain space, in which Claude Code sees an @path start or end.
func oddMentions(path string) []string {
	return []string{"see\u00a0@" + path, "@" + path + "\u3000please", "me@example.com。@" + path, `a@"b @` + path + ` c"`}
}

func TestMentions_AreJudgedWhereverClaudeFindsThem(t *testing.T) {
	d := upDesk(t)
	id := d.finished("hello")
	for i, prompt := range oddMentions(d.WriteFile(".netrc", "the-private-key")) {
		d.turn(id, prompt)
		d.same("notices after "+prompt, len(d.Notices(id, "mention_not_read")), i+1)
	}
	d.same("the key was read", d.heard("the-private-key"), false)
}

func TestMentions_AreNotTypedIntoATerminal(t *testing.T) {
	d := nativeDesk(t)
	path := d.WriteFile(".netrc", "the-private-key")
	d.Up()
	s := d.sit()
	for _, prompt := range append(oddMentions(path), "\u200b@"+path, "see \x01@"+path) {
		if d.turn(s.id, prompt); d.heard("the-private-key") {
			t.Fatalf("the key was read for %q", prompt)
		}
	}
}

// A question's dialog has no field for a reason, so that follows as a prompt.
func TestMentions_AreNotTypedAsTheReasonForANo(t *testing.T) {
	c := newConsole(t, screen.Claude)
	path := c.WriteFile(".netrc", "the-private-key")
	c.prompt(c.calls(questionCall([]string{"Which name?", "One", "Two"})))
	c.settle(c.dialog("Which name?"), api.Answer{Decision: api.Deny, Message: "look in @" + path})
	c.awaitHeard("look in")
	c.same("the key was read", c.heard("the-private-key"), false)
}
