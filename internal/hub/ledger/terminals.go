package ledger

import (
	"cmp"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// atTheTerminal is who a prompt is by that a person has typed there.
const atTheTerminal = "the terminal"

// adopt makes the session of a run that a host has found in a terminal, if this is the first frame of one.
func (in *intake) adopt(frame wire.Frame) error {
	output, ok := frame.Payload.(*link.Output)
	if !ok || frame.Seq != 1 || len(output.Reports) == 0 || output.Reports[0].Found == nil {
		return nil
	}
	if _, err := in.tx.Run(frame.SessionID); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	found := output.Reports[0].Found
	if _, err := in.tx.Session(found.Session); err == nil || !ids.Valid(found.Session) || !ids.Valid(frame.SessionID) {
		return NotItsRun(frame.SessionID)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	run := &store.Run{ID: frame.SessionID, Session: found.Session, Host: in.host}
	in.tx.AddRun(run)
	s := &store.Session{Session: api.Session{
		ID: found.Session, Agent: Name(found.Agent), Host: in.host, Cwd: found.Cwd, Run: run.ID, Settings: api.Settings{Mode: api.ModeDefault},
		State: api.StateSpawning, Status: api.StatusStarting, CreatedAt: Now(), Confinement: tidyConfinement(found.Confinement),
	}}
	in.tx.AddSession(s, store.Instructions{})
	if found.Member == (api.Join{}) {
		return nil
	}
	e := NewEdit(in.tx, s, run)
	err := e.member.join(found.Member)
	if refusal, ok := errors.AsType[*api.Problem](err); ok {
		e.log(notice(api.LevelError, refusal.Code, "This session is not in the mesh. "+refusal.Detail))
	} else if err != nil {
		return err
	}
	e.mail.scheduleDelivery()
	e.Save()
	return nil
}

// typedPrompt gives an event of a host's the form of a prompt that was typed at the session's terminal.
func (rr reportReader) typedPrompt(ev *api.Event) {
	reported := cmp.Or(ev.Prompt, new(api.Prompt))
	ev.Prompt = &api.Prompt{
		ID: ids.New(), Session: rr.s.ID, Seq: rr.s.LastSeq + 1, State: api.PromptDelivered, By: atTheTerminal,
		Delivery: cmp.Or(reported.Delivery, api.DeliveryQueue), Attachments: reported.Attachments,
	}
	rr.s.Unread, rr.s.Archived = false, false
	rr.mail.heardPerson()
	if rr.s.HeldPrompts > 0 {
		rr.s.Failure = nil
		rr.prompts.releaseHeld()
	}
	rr.s.Title = cmp.Or(rr.s.Title, text.Line(ev.Text, autoTitleLength))
}

// checkTyping refuses a prompt that could only fail.
func checkTyping(s *store.Session, req api.NewPrompt) error {
	switch t := s.Terminal; {
	case t == nil || !t.Typed:
	case t.NotifyOnly:
		return problem.New(api.CodeManualRequired, "This terminal is watched with --notify-only, so reins types nothing into it.")
	case t.Pane == "":
		return problem.New(api.CodeManualRequired, "This terminal is not in tmux, so reins cannot type into it.")
	case len(req.Attachments) > 0:
		return problem.New(api.CodeUnsupported,
			"A terminal takes no attachments. Put the file in the session's folder and name it in the prompt.")
	case len(req.Text) > api.MaxTypedBytes:
		return problem.New(api.CodeTooLarge,
			"A terminal takes a prompt of at most %d KiB. Put the text in a file and name that.", api.MaxTypedBytes>>10)
	}
	return nil
}

// CheckSettable refuses a change of settings that only the session's terminal can make.
func CheckSettable(s api.Session) error {
	if s.Terminal != nil && s.Terminal.Typed {
		return problem.New(api.CodeUnsupported, "This session runs in a terminal. Change its model or mode there.")
	}
	return nil
}
