package editor

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

var chunkKinds = map[api.EventKind]string{
	api.EventPrompt: "user_message_chunk", api.EventMessage: "agent_message_chunk", api.EventThinking: "agent_thought_chunk",
}

func (t *thread) event(e api.Event) {
	t.seq = e.Seq
	switch {
	case e.Ask != nil:
		t.asks.track(*e.Ask)
	case e.Kind == api.EventPrompt && t.turnOf(e.Prompt) == nil: // the editor shows its own
		for _, a := range cmp.Or(e.Prompt, &api.Prompt{}).Attachments {
			e.Text += "\n\nAttached: " + escape(a.Name)
		}
		t.out.chunk(e.Kind, strconv.FormatInt(e.Seq, 10), e.Text)
	case (e.Kind == api.EventMessage || e.Kind == api.EventThinking) && e.Parent == "":
		t.message(e)
	case e.Kind == api.EventToolCall && e.Tool != nil:
		t.calls.start(e)
	case e.Kind == api.EventToolResult && e.Tool != nil:
		t.calls.result(e)
	case e.Kind == api.EventPeer:
		t.out.note("From another agent: " + e.Text)
	case e.Transition != nil:
		t.session.State = e.Transition.To
		if e.Transition.To != api.StateWorking {
			t.calls.abandon(e.Transition.To == api.StateEnded)
		}
		t.endDeliveredTurns(e.Transition.To)
	case e.Notice != nil && e.Prompt != nil:
		t.promptSettled(e)
	case e.Notice != nil && e.Notice.Level != api.LevelDetail:
		if e.Notice.Level == api.LevelError && e.Notice.Code != api.NoticeSettingsRefused {
			t.failure = failure(e)
		}
		t.out.note(e.Text)
	}
}

// delta shows a piece only if it is the next. After a gap, the block's event brings the rest.
func (t *thread) delta(d api.Delta) {
	shown, known := t.streamed[d.Block]
	if !known {
		shown = new(strings.Builder)
	}
	if d.Parent != "" || shown == nil || shown.Len() != d.Offset || chunkKinds[d.Kind] == "" {
		return
	}
	t.streamed[d.Block] = shown
	shown.WriteString(d.Text)
	t.out.chunk(d.Kind, d.Block, d.Text)
}

func (t *thread) message(e api.Event) {
	if e.Blob != nil {
		if whole, err := t.download(e.Blob); err == nil {
			e.Text = string(whole)
		} else {
			defer t.out.note("That was only the start of the message: " + err.Error())
		}
	}
	if shown := t.streamed[e.Block]; shown != nil {
		e.Text = strings.TrimPrefix(e.Text, shown.String())
	}
	if e.Block != "" {
		t.streamed[e.Block] = nil
	}
	t.out.chunk(e.Kind, cmp.Or(e.Block, strconv.FormatInt(e.Seq, 10)), e.Text)
}

func (t *thread) download(b *api.Blob) ([]byte, error) {
	return retryWhileAway(t.ctx, t.s, func(api.WriteOption) ([]byte, error) { return t.s.hub.Download(t.ctx, b.ID) })
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

// escape keeps text from making a link, an image or markup in an editor's Markdown.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "[", `\[`, "<", `\<`, "*", `\*`).Replace(ui.Clean(text))
}

// fence shows text as it is.
func fence(language, text string) string {
	longest, run := 2, 0
	for _, c := range []byte(text) {
		run++
		if c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	mark := strings.Repeat("`", longest+1)
	return mark + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + mark
}
