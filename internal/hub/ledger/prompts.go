package ledger

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/typist"
	wire "github.com/reins/reins/wire/link"
)

// MediaText is the type of every attachment that is neither an image nor a PDF.
const MediaText = "text/plain"

// Images are the types of picture that agents take, and that are safe to show in a page.
var Images = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Prompt queues a message, resuming the session if it has ended, and returns the prompt's id.
func (l Ledger) Prompt(c Caller, session string, req api.NewPrompt) (string, error) {
	return l.write(request{c, "prompt", session, req, true}, func(tx *store.Tx) (string, error) {
		e, err := open(tx, session)
		if err != nil {
			return "", err
		}
		id, err := e.prompt(c, req)
		if err == nil {
			e.save()
		}
		return id, err
	})
}

func checkPromptSize(prompt string) error {
	if len(prompt) > api.MaxPromptBytes {
		return problem.New(api.CodeTooLarge, "The prompt has %d bytes, and the limit is %d. Put the text in a file and name that.", len(prompt), api.MaxPromptBytes)
	}
	return nil
}

func (e *edit) prompt(c Caller, req api.NewPrompt) (string, error) {
	if err := checkPromptSize(req.Text); err != nil {
		return "", err
	}
	if t := e.s.Terminal; t != nil && t.Typed { // the log shows what the agent gets
		req.Text = typist.AsSent(e.s.Agent, req.Text)
	}
	if strings.TrimSpace(req.Text) == "" && len(req.Attachments) == 0 {
		return "", problem.New(api.CodeInvalid, "The prompt is empty.")
	}
	if e.s.HeldPrompts >= api.MaxQueuedPrompts {
		return "", problem.New(api.CodeSessionBusy, "%d prompts are held, which is the limit. Resume the session, or cancel them.", e.s.HeldPrompts)
	}
	if e.s.QueuedPrompts >= api.MaxQueuedPrompts {
		return "", problem.New(api.CodeSessionBusy, "%d prompts are queued already, which is the limit. Wait for the agent to read some.", e.s.QueuedPrompts)
	}
	if err := checkTyping(e.s, req); err != nil {
		return "", err
	}
	if req.Delivery == api.DeliverySteer {
		if err := problem.Of(agent.Need(e.s.Capabilities, api.FeatureSteer)); err != nil {
			return "", err
		}
	}
	attachments, err := e.attach(req.Attachments)
	if err != nil {
		return "", err
	}

	req.Attachments = attachments
	p := e.accept(c.Name(), req)
	e.heardPerson()
	e.s.Failure, e.s.Unread, e.s.Archived = nil, false, false
	e.s.Title = cmp.Or(e.s.Title, text.Line(req.Text, autoTitleLength))
	if e.run.Ended {
		e.wake()
	}
	if e.run.Plain != nil {
		if p.Delivery == api.DeliveryInterrupt && e.run.Plain.Turn {
			e.tx.Command(e.run, &wire.SessionCancel{})
		}
		if err := checkPlainPrompt(req); err != nil {
			return "", err
		}
	}
	if e.run.Stopping {
		e.tx.SavePrompt(p) // for the run after
		return p.ID, nil
	}
	e.s.Interrupting = e.s.Interrupting || p.Delivery == api.DeliveryInterrupt && e.s.State == api.StateWorking
	e.sendWithHeld(p, req.Text)
	return p.ID, nil
}

// accept logs a new prompt. The caller sends or saves it.
func (e *edit) accept(by string, req api.NewPrompt) *store.Prompt {
	p := &store.Prompt{Prompt: api.Prompt{
		ID: ids.New(), Session: e.s.ID, Seq: e.s.LastSeq + 1, State: api.PromptQueued,
		Delivery: cmp.Or(req.Delivery, api.DeliveryQueue), By: by, Attachments: req.Attachments, Literal: req.Literal,
	}}
	e.log(api.Event{Kind: api.EventPrompt, Text: req.Text, Prompt: &p.Prompt})
	e.s.QueuedPrompts++
	return p
}

func (e *edit) send(p *store.Prompt, body string) {
	p.Command = 0
	if e.run.Plain == nil { // else it waits for releasePrompt
		p.Round = e.run.Holds + 1
		content := api.NewPrompt{Text: body, Delivery: p.Delivery, Attachments: p.Attachments, Literal: p.Literal}
		p.Command = e.tx.Command(e.run, &link.Prompt{ID: p.ID, Round: p.Round, NewPrompt: content})
	}
	e.tx.SavePrompt(p)
}

// attach checks uploads against the limits, and returns them with their true sizes and types.
func (e *edit) attach(asked []api.Attachment) ([]api.Attachment, error) {
	if len(asked) > api.MaxAttachments {
		return nil, problem.New(api.CodeTooLarge, "A prompt takes %d attachments at most, not %d.", api.MaxAttachments, len(asked))
	}
	var (
		attachments     []api.Attachment
		total, textSize int64
	)
	for _, a := range asked {
		a.Name = text.Line(a.Name, 255)
		blob, err := e.tx.Blob(a.Blob)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, problem.New(api.CodeInvalid, "The attachment %s was not uploaded, or too long ago. Upload it again.", a.Name)
		case err != nil:
			return nil, err
		case blob.MediaType == MediaText:
			textSize += blob.Size
		case blob.MediaType != "application/pdf" && !slices.Contains(Images, blob.MediaType):
			return nil, problem.New(api.CodeInvalid, "%s is not a PNG, JPEG, GIF or WebP image, a PDF, or text in UTF-8 or UTF-16. Put it in the session's folder and name it in the prompt.", a.Name)
		}
		if err := problem.Of(agent.Takes(e.s.Capabilities, blob.MediaType)); err != nil {
			return nil, err
		}
		total += blob.Size
		a.Size, a.MediaType = blob.Size, blob.MediaType
		attachments = append(attachments, a)
		e.tx.UseBlob(e.s.ID, a.Blob)
	}
	if total > api.MaxAttachmentBytes || textSize > api.MaxAttachedTextBytes {
		return nil, problem.New(api.CodeTooLarge, "A prompt's attachments may have %d MiB together, of which %d MiB text. Put the files in the session's folder and name them in the prompt.",
			api.MaxAttachmentBytes>>20, api.MaxAttachedTextBytes>>20)
	}
	return attachments, nil
}

func (e *edit) queued() []*store.Prompt {
	if e.s.QueuedPrompts == 0 {
		return nil
	}
	prompts, err := e.tx.Prompts(e.s.ID, api.PromptQueued, 0, everything)
	e.tx.Fail(err)
	return prompts
}

// inLine returns the queued prompts in the order in which they were sent to the run, and then the rest.
// That is not the order of the log once a later prompt has gone ahead of held ones.
func (e *edit) inLine() []*store.Prompt {
	place := func(p *store.Prompt) int64 { return cmp.Or(p.Command, math.MaxInt64) }
	prompts := e.queued()
	slices.SortStableFunc(prompts, func(a, b *store.Prompt) int { return cmp.Compare(place(a), place(b)) })
	return prompts
}

func (e *edit) settlePrompt(p *store.Prompt, state api.PromptState, reason string) {
	if p.Held {
		e.s.HeldPrompts--
	}
	p.State, p.Reason, p.Held = state, reason, false
	e.tx.SavePrompt(p)
	e.s.QueuedPrompts--
	ev := notice(api.LevelDetail, api.NoticePromptDelivered, "The agent has read the prompt.")
	if state == api.PromptFailed {
		ev = notice(api.LevelError, api.NoticePromptFailed, "A prompt was not delivered. "+reason)
	}
	ev.Prompt = &p.Prompt
	e.log(ev)
}

// cancelNext keeps the prompt that a cancel is meant for out of the next run, which the cancel does not reach.
func (e *edit) cancelNext() {
	for _, p := range e.inLine() {
		switch {
		case p.Held:
		case p.Command == 0:
			e.settlePrompt(p, api.PromptFailed, cancelledUnread)
			return
		case e.live() && e.s.State != api.StateWorking && !p.Cancelled:
			p.Cancelled = true
			e.tx.SavePrompt(p)
			return
		}
	}
}

// textOf returns what a prompt says, which only the log holds.
func (e *edit) textOf(p *store.Prompt) (body string) {
	events, _, err := e.tx.Events(e.s.ID, p.Seq-1, 1, false)
	e.tx.Fail(err)
	for _, stored := range events {
		ev, err := stored.Decode()
		e.tx.Fail(err)
		body = ev.Text
	}
	return body
}
