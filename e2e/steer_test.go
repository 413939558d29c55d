package e2e_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/wire/steer"
)

func TestSteerVocabulary(t *testing.T) {
	d := upDesk(t)
	id, other := d.finished("hello"), d.finished("hello")
	envelope := func(f steer.Frame) string {
		chunk, err := steer.Encode(f)
		testkit.Check(t, err)
		return string(chunk)
	}
	send := func(chunk string, args ...string) (done api.Steered) {
		t.Helper()
		r := d.Start(chunk, append([]string{"steer", id, "--json"}, args...)...)()
		if r.Code != 0 {
			t.Fatalf("steer with %q: %v", chunk, r)
		}
		testkit.Check(t, json.Unmarshal([]byte(r.Stdout), &done))
		return done
	}
	refused := func(session, chunk, code string, opts ...api.WriteOption) *api.Problem {
		t.Helper()
		_, err := d.Client().Steer(t.Context(), session, []byte(chunk), opts...)
		p, ok := errors.AsType[*api.Problem](err)
		if !ok || p.Code != code {
			t.Fatalf("steer with %.80q: got %v, want %s", chunk, err, code)
		}
		return p
	}

	d.same("codes", refused(id, `{"nanoControlFrame":1,"kind":"permission"}`, api.CodeInvalidSteer).Codes,
		[]string{"bad-permission-request-id", "bad-permission-outcome"})
	r := d.Start(`{"nanoControlFrame":1,"kind":"explode"}`+"\n", "steer", id)()
	d.same("exit status", r.Code, 1)
	rig.Contains(t, r.Stderr, "bad-kind")
	_ = refused(id, "", api.CodeInvalid)
	_ = refused(id, envelope(steer.Frame{Kind: steer.Prompt}), api.CodeInvalid)
	_ = refused(id, "caf\xe9", api.CodeInvalid)
	_ = refused(id, strings.Repeat("a", api.MaxPromptBytes+1), api.CodeTooLarge)
	_ = refused(id, strings.Repeat(" ", api.MaxRequestBytes+1), api.CodeTooLarge)

	text := d.calls(shellCall("touch granted"), shellCall("touch denied"))
	prompt := envelope(steer.Frame{Kind: steer.Prompt, Text: text})
	first := send(prompt, "--key", "k")
	d.same("a repeat's prompt", send(prompt+"\n", "--key", "k").Prompt.ID, first.Prompt.ID)
	_ = refused(id, envelope(steer.Frame{Kind: steer.Cancel}), api.CodeKeyReused, api.WithKey("k"))

	grant := envelope(steer.Frame{Kind: steer.Permission, RequestID: d.AwaitAsk(id).ID, Outcome: steer.Granted})
	_ = refused(other, grant, api.CodeNotFound)
	d.same("the ask", send(grant).Ask.Answer.Decision, api.Allow)
	_ = refused(id, grant, api.CodeAskSettled)
	send(envelope(steer.Frame{Kind: steer.Permission, RequestID: d.AwaitAsk(id).ID, Outcome: steer.Denied}))
	d.Wait(id, 0)
	d.same("files", []bool{d.Exists("work/granted"), d.Exists("work/denied")}, []bool{true, false})

	held := d.Model.Script(model.Reply(model.Hold(make(chan struct{}))))
	if done := send(held + "\n"); done.Structured || done.Kind != "prompt" {
		t.Errorf("bare text was taken as %+v", done)
	}
	d.awaitHeard(held)
	// As a Windows editor saves it.
	d.same("kind", send("\ufeff"+envelope(steer.Frame{Kind: steer.Cancel, Reason: new("wrong branch")})+"\r\n").Kind, "cancel")
	d.Wait(id, 0)
	d.same("state", d.Session(id).State, api.StateInterrupted)
	rig.Contains(t, strings.Join(d.Notices(id, "cancel_requested"), ""), "wrong branch")
	d.same("prompts", d.Texts(id, api.EventPrompt), []string{"hello", text, held})
}
