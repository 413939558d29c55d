package ledger

import (
	"cmp"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/terminal/typist"
)

// Prompt queues a message, resuming the session if it has ended, and returns the prompt's id.
func (l Sessions) Prompt(c Caller, session string, req api.NewPrompt) (string, error) {
	return write(l.Store, request{c, "prompt", session, req, true}, func(tx *store.Tx) (string, error) {
		e, err := Open(tx, session)
		if err != nil {
			return "", err
		}
		id, err := e.prompt(c, req)
		if err == nil {
			e.Save()
		}
		return id, err
	})
}

func checkPromptSize(prompt string) error {
	if len(prompt) > api.MaxPromptBytes {
		return problem.New(api.CodeTooLarge,
			"The prompt has %d bytes, and the limit is %d. Put the text in a file and name that.", len(prompt), api.MaxPromptBytes)
	}
	return nil
}

func (e *Edit) prompt(c Caller, req api.NewPrompt) (string, error) {
	if err := cmp.Or(e.steeredBy(c), checkPromptSize(req.Text)); err != nil {
		return "", err
	}
	if t := e.s.Terminal; t != nil && t.Typed { // the log shows what the agent gets
		req.Text = typist.AsSent(e.s.Agent, req.Text)
	}
	if strings.TrimSpace(req.Text) == "" && len(req.Attachments) == 0 {
		return "", problem.New(api.CodeInvalid, "The prompt is empty.")
	}
	if e.s.HeldPrompts >= api.MaxQueuedPrompts {
		return "", problem.New(api.CodeSessionBusy,
			"%d prompts are held, which is the limit. Resume the session, or cancel them.", e.s.HeldPrompts)
	}
	if e.s.QueuedPrompts >= api.MaxQueuedPrompts {
		return "", problem.New(api.CodeSessionBusy,
			"%d prompts are queued already, which is the limit. Wait for the agent to read some.", e.s.QueuedPrompts)
	}
	if err := checkTyping(e.s, req); err != nil {
		return "", err
	}
	if req.Delivery == api.DeliverySteer {
		if err := problem.Of(agent.Need(e.s.Capabilities, api.FeatureSteer)); err != nil {
			return "", err
		}
	}
	attachments, err := e.prompts.attach(req.Attachments)
	if err != nil {
		return "", err
	}

	req.Attachments = attachments
	p := e.prompts.accept(c.Name(), req)
	e.mail.heardPerson()
	e.renew()
	e.s.CheckOwed = false
	e.s.Failure, e.s.Unread, e.s.Archived = nil, false, false
	e.s.Title = cmp.Or(e.s.Title, text.Line(req.Text, autoTitleLength))
	if e.run.Ended {
		e.life.startIfRoom()
	}
	if err := e.dialect().AdmitPrompt(e.commanded(), req); err != nil {
		return "", err
	}
	if !e.live() {
		e.tx.SavePrompt(p) // for the run after
		return p.ID, nil
	}
	e.s.Interrupting = e.s.Interrupting || p.Delivery == api.DeliveryInterrupt && e.s.State == api.StateWorking
	e.prompts.sendWithHeld(p, req.Text)
	return p.ID, nil
}
