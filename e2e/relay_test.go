package e2e_test

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/wire/interaction"
	"github.com/reins/reins/wire/steer"
)

// onlooker watches a seat's terminal over the relay.
type onlooker struct {
	seat seat
	ws   *websocket.Conn
}

func (s seat) lookOn() onlooker {
	ws, _, err := websocket.Dial(s.T.Context(), "http://"+s.Addr+"/api/v1/relay", &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		HTTPHeader: http.Header{"Authorization": {"Bearer " + s.Login().Token}},
	})
	testkit.Check(s.T, err)
	s.T.Cleanup(func() { _ = ws.CloseNow() })
	o := onlooker{s, ws}
	o.send(steer.Message{Op: steer.OpSubscribe, From: steer.MaxNumber, Credit: steer.MaxNumber})
	return o
}

func (o onlooker) send(m steer.Message) {
	m.Stream = o.seat.id
	testkit.Check(o.seat.T, o.ws.Write(o.seat.T.Context(), websocket.MessageText, testkit.Must(steer.EncodeMessage(m))))
}

func (o onlooker) steer(chunk string) { o.send(steer.Message{Op: steer.OpSteer, Chunk: chunk}) }

// await returns the first message of an op that holds text.
func (o onlooker) await(op steer.Op, text string) steer.Message {
	t := o.seat.T
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	for {
		_, data, err := o.ws.Read(ctx)
		if err != nil {
			t.Fatalf("waiting for %q in a message %q: %v", text, op, err)
		}
		if m := testkit.Must(steer.DecodeMessage(data)); m.Op == op && strings.Contains(m.Chunk+m.Code, text) {
			return m
		}
	}
}

func TestRelay_ClaudesTerminalFromAfar(t *testing.T) {
	d, ctx := nativeDesk(t), t.Context()
	up := d.Up()
	s := d.sit()
	s.Tmux("pipe-pane", "cat >/dev/null")

	o := s.lookOn()
	rig.Contains(t, o.await(steer.OpData, "").Chunk, "\x1b[8;40;100t")
	s.Type("desk")
	o.await(steer.OpData, "desk")
	o.steer("refused")
	o.await(steer.OpRefused, api.CodeHostRefuses)

	up.Kill()
	d.Allow("keys")
	d.Up()
	testkit.Eventually(t, "the host to allow keys", func() bool { return d.Session(s.id).Terminal.Keys })
	o = s.lookOn()
	o.await(steer.OpData, "desk")
	for _, key := range "-語-afar" {
		o.steer(string(key))
	}
	s.Await("desk-語-afar")
	o.steer("\x15")
	testkit.Eventually(t, "an empty composer", func() bool { return !strings.Contains(s.Screen(), "afar") })

	// An envelope is a prompt, and a key answers the dialog that it brings.
	o.steer(string(testkit.Must(steer.Encode(steer.Frame{Kind: steer.Prompt, Text: d.calls(shellCall("touch by-key"))}))))
	ask := d.AwaitAsk(s.id)
	o.await(steer.OpData, "proceed?")
	var pressed time.Time
	testkit.Eventually(t, "the dialog to take a key, which it does not in its first moment", func() bool {
		open := strings.Contains(s.Screen(), "proceed?")
		if open && time.Since(pressed) > time.Second {
			o.steer("\r") // a yes in the dialog, and nothing in the composer
			pressed = time.Now()
		}
		return !open
	})
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	s.rest()
	d.same("the command", d.Exists("work/by-key"), true)

	question := func(prompt string, multi bool, labels ...string) map[string]any {
		return map[string]any{"question": prompt, "header": prompt, "multiSelect": multi, "options": []map[string]string{
			{"label": labels[0], "description": "one"}, {"label": labels[1], "description": "two"},
		}}
	}
	long := strings.Repeat("very ", 20) + "blue"
	s.dialog(d.calls(model.Tool("AskUserQuestion", map[string]any{"questions": []any{question("Colour?", false, "Red", long), question("Tools?", true, "Go", "C")}})), "Colour?")
	step := &testkit.Must(d.Client().Interactions(ctx, s.id))[0]
	for _, answer := range []interaction.Answer{{SelectedOptionIDs: []string{"o2"}}, {SelectedOptionIDs: []string{"o1", "other"}}, {Text: "Zig"}} {
		step = testkit.Must(d.Client().Respond(ctx, step.Response(answer))).Next
	}
	s.rest()
	rig.Contains(t, d.result().Text, long, "Go, Zig")

	s.Tmux("resize-window", "-x", "60", "-y", "20")
	o.await(steer.OpData, "\x1b[8;20;60t")
	d.same("the desk's clients and pipe", strings.TrimSpace(s.Tmux("display", "-p", "#{session_attached} #{pane_pipe}")), "0 1")

	testkit.Check(t, s.Process.Signal(syscall.SIGKILL))
	testkit.Eventually(t, "the agent to go", func() bool { return !s.Process.Running() })
	o.steer("touch in-the-shell\r")
	o.await(steer.OpRefused, api.CodeNoTerminal)
	s.Enter("touch at-the-desk")
	testkit.Eventually(t, "the shell to have read all", func() bool { return d.Exists("work/at-the-desk") })
	d.absent("work/in-the-shell")
}
