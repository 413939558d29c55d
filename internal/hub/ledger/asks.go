package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Asks takes people's answers.
type Asks struct{ Store *store.Store }

// Answer settles an open ask. The first valid answer wins; a wrong one changes nothing.
func (l Asks) Answer(c Caller, id string, given api.Answer) (string, error) {
	return write(l.Store, request{Caller: c, operation: "answer", target: id, body: given}, func(tx *store.Tx) (string, error) {
		ask, err := tx.Ask(id)
		if err != nil {
			return "", err
		}
		return id, answerAsk(tx, c, ask, given)
	})
}

func answerAsk(tx *store.Tx, c Caller, ask *store.Ask, given api.Answer) error {
	if ask.State != api.AskOpen {
		return settled(&ask.Ask)
	}
	if d := ask.Dialog; d != nil && d.Manual != "" {
		return problem.New(api.CodeManualRequired,
			"This can be answered only at the session's terminal (%s). `reins attach %s` on its machine goes there.", Name(d.Manual),
			ask.Session)
	}
	answer, err := normalise(&ask.Ask, given)
	if err != nil {
		return err
	}
	return acceptAnswer(tx, c, ask, answer)
}

// acceptAnswer takes an answer that has been checked, and has labels for its options.
func acceptAnswer(tx *store.Tx, c Caller, ask *store.Ask, answer api.Answer) error {
	e, err := Open(tx, ask.Session)
	if err != nil {
		return err
	}
	if err := e.answeredBy(c, &ask.Ask, answer); err != nil {
		return err
	}
	ask.State, ask.Answer, ask.AnsweredBy, ask.AnsweredAt = api.AskAnswered, &answer, c.Name(), &e.now
	e.asks.recordAnswer(c.actor(), string(answer.Decision), &ask.Ask)
	e.settings.wantMode(c, answer.Mode)
	if answer.Decision == api.Deny {
		e.asks.countDenial(ask)
	} else if ask.Rule == api.RuleUncountedBudget { // not every host would report it
		e.s.PriceWaived = true
	}
	if answer.Similar != "" {
		if err := e.asks.grant(c, ask.Similar, answer.Similar); err != nil {
			return err
		}
	}
	ask.Command = e.dialect().SendAnswer(e.commanded(), ask)
	tx.SaveAsk(ask)
	e.s.OpenAsks--
	e.log(api.Event{Kind: api.EventAnswer, Text: summarise(&ask.Ask), Ask: brief(ask)})
	e.Save()
	return nil
}

func settled(ask *api.Ask) error {
	how := fmt.Sprintf("it is %s. %s", ask.State, ask.Outcome)
	if ask.Answer != nil {
		how = fmt.Sprintf("%s answered it at %s (%s).", ask.AnsweredBy, ask.AnsweredAt.Format(time.RFC3339), summarise(ask))
		if ask.Outcome != "" {
			how += " " + ask.Outcome
		}
	}
	p := problem.New(api.CodeAskSettled, "Ask %s is already settled: %s", ask.ID, how)
	p.Ask = ask
	return p
}

// brief is an ask for the events after its first, which has the large parts.
func brief(ask *store.Ask) *api.Ask {
	short := ask.Ask
	short.Plan = ""
	if tool := ask.Tool; tool != nil {
		short.Tool = &api.Tool{ID: tool.ID, Name: tool.Name, Kind: tool.Kind, Summary: tool.Summary}
	}
	return &short
}

// AskID ties an ask to its run, so that a host can name only its own.
func AskID(run, ref string) string { return ids.From(run, ref) }

// askList is a session's asks, from when a host reports them until they have their last state.
type askList struct{ *rows }

// open stores the ask that a host reports in ev, and reports whether it is new.
func (list askList) open(ev *api.Event) bool {
	reported := ev.Ask
	ask := &store.Ask{Run: list.run.ID, Ref: reported.ID, Ask: *reported}
	ask.ID, ask.Session, ask.State, ask.CreatedAt = AskID(list.run.ID, reported.ID), list.s.ID, api.AskOpen, list.now
	ask.Answer, ask.AnsweredBy, ask.AnsweredAt, ask.Outcome = nil, "", nil, ""
	if !ask.TakesGrant() || ask.Kind != api.AskPermission || ask.Similar != nil && len(ask.Similar.Covers) == 0 {
		ask.Similar = nil
	}
	if _, err := list.tx.Ask(ask.ID); !errors.Is(err, store.ErrNotFound) {
		list.tx.Fail(err)
		return false
	}
	list.tx.SaveAsk(ask)
	list.s.OpenAsks++
	list.s.Interrupting = false
	list.announce(&ask.Ask)
	ev.Ask = &ask.Ask
	return true
}

func (list askList) inState(state api.AskState) []*store.Ask {
	asks, err := list.tx.Asks(list.s.ID, state, 0, everything)
	list.tx.Fail(err)
	return asks
}

// close gives an ask its last state, unless it has one.
func (list askList) close(ask *store.Ask, state api.AskState, outcome string) {
	ev := notice(api.LevelInfo, "ask_"+string(state), outcome)
	switch {
	case ask.State == api.AskOpen && state != api.AskDelivered:
		list.s.OpenAsks--
	case ask.State != api.AskAnswered:
		return
	case state == api.AskDelivered:
		ev = notice(api.LevelDetail, api.NoticeAskDelivered, "The agent has the answer.")
	case state != api.AskUncertain:
		outcome += " The answer came too late, and did not reach the agent."
		fallthrough
	default:
		ev.Text, ev.Notice.Level = outcome, api.LevelWarning
	}
	if state == api.AskExpired && (ask.Answer == nil || ask.Answer.Decision != api.Deny) {
		list.countDenial(ask)
	}
	ask.State, ask.Outcome = state, outcome
	list.tx.SaveAsk(ask)
	if state == api.AskExpired {
		list.recordAnswer(store.Actor{}, string(state), &ask.Ask)
	}
	ev.Ask = brief(ask)
	list.log(ev)
}

func (list askList) closeAll(end agent.End) {
	for _, ask := range list.inState(api.AskOpen) {
		list.close(ask, api.AskWithdrawn, "The run ended.")
	}
	for _, ask := range list.inState(api.AskAnswered) {
		if ask.Command > end.Taken {
			list.close(ask, api.AskWithdrawn, "The run ended.")
		} else {
			list.close(ask, api.AskUncertain, "The run ended before the agent confirmed the answer. It may have acted on it.")
		}
	}
}

func (list askList) announce(ask *api.Ask) {
	body := "Needs you."
	switch {
	case len(ask.Questions) > 0:
		body = "Asks: " + ask.Questions[0].Prompt
	case ask.Kind == api.AskPlan:
		body = "Has a plan: " + strings.TrimLeft(ask.Plan, "# \n")
	case ask.OverBudget() && ask.Rule == api.RuleUncountedBudget:
		body = ask.Reason
	case ask.OverBudget():
		body = "Reached a budget. " + ask.Reason
	case ask.ForConnection():
		body = "Allow a connection to " + ask.Tool.Summary + "?"
	case ask.RunsOutside() && ask.Tool != nil:
		body = "Run outside the sandbox? " + cmp.Or(ask.Tool.Command, ask.Tool.Summary)
	case ask.Tool != nil:
		body = "Allow " + ask.Tool.Name + "? " + cmp.Or(ask.Tool.Command, ask.Tool.Path, ask.Tool.Summary)
	}
	list.alert(api.AlertAsk, body, ask.ID)
}
