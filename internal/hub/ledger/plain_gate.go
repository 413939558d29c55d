package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
)

// uncollected stands for the command of an answer that no request has taken to the host: it is past any that a run took.
const uncollected = math.MaxInt32

// GateFor returns the gate that the hub keeps for a plain host, under the policy in force or a draft. It cannot see that machine's disk.
func GateFor(db store.Reader, hostID string, draft *string) (gate.Gate, error) {
	host, err := db.Host(hostID)
	if err != nil {
		return gate.Gate{}, err
	}
	inForce, err := db.Policy()
	if err != nil {
		return gate.Gate{}, err
	}
	file, err := policy.Parse(*cmp.Or(draft, &inForce.Text), policy.OfHub)
	if err != nil {
		return gate.Gate{}, err
	}
	stored, err := db.Grants(hostID, time.Now(), 0, api.MaxGrants)
	grants := make([]api.Grant, len(stored))
	for i, g := range stored {
		grants[i] = g.Grant
	}
	g := gate.Gate{UserHome: "/home/(unknown)", Host: []string{host.Name, host.ID}}
	if agentHome := path.Clean(host.Settings.AgentHome); path.IsAbs(agentHome) {
		if g.ClaudeHome = agentHome; path.Base(agentHome) == ".claude" {
			g.UserHome = path.Dir(agentHome)
		}
	}
	return g.With(file.Rules, grants), err
}

func deny(why string) *protocol9.Decision {
	return &protocol9.Decision{Behavior: api.Deny, Message: why}
}

// hearing is a plain host's request, in its session.
type hearing struct {
	*edit
	gate gate.Gate
	call gate.Call
	ask  api.Ask
	out  agent.Output
}

// hear returns nil if the request's run is over.
func hear(tx *store.Tx, host string, request protocol9.Call) (*hearing, error) {
	run, err := tx.Run(request.Key)
	if errors.Is(err, store.ErrNotFound) || err == nil && (run.Host != host || run.Plain == nil) {
		return nil, problem.New(api.CodeNotFound, "session-unknown: this host has no session %q.", text.Line(request.Key, 40))
	} else if err != nil {
		return nil, err
	}
	s, err := tx.Session(run.Session)
	if errors.Is(err, store.ErrNotFound) || run.Ended {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	h := &hearing{edit: newEdit(tx, s, run), out: agent.Output{Now: now()}}
	workspace := cmp.Or(run.Plain.Cwd, s.Cwd, request.Cwd)
	h.call, h.ask = claude.AskAbout(request.Use, request.Tool, request.Input, workspace)
	h.call.Cwd, h.call.Workspace, h.call.Agent, h.call.Session = cmp.Or(request.Cwd, workspace), workspace, s.Agent, s.ID
	h.gate, err = GateFor(tx.Reader, host, nil)
	return h, err
}

func (h *hearing) record() {
	keepBlobs(h.tx, h.s.ID, &h.out)
	for _, report := range h.out.Reports {
		h.apply(report)
	}
	h.save()
}

// Decide judges a plain host's call. It returns the decision, or else the ask that a person is to answer.
func (l Ledger) Decide(host string, request protocol9.Call) (decision *protocol9.Decision, ask *store.Ask, err error) {
	err = l.Store.Write(func(tx *store.Tx) error {
		h, err := hear(tx, host, request)
		if h == nil || err != nil {
			decision = deny("The session has ended.")
			return err
		}
		h.ask.ID, h.ask.Subagent = cmp.Or(request.Use, ids.New()), request.Subagent != nil
		id := askID(h.run.ID, h.ask.ID)
		// One answer is for one request: a second could bring another input under the same id.
		if _, err := tx.Ask(id); !errors.Is(err, store.ErrNotFound) {
			decision = deny("This call has been asked about already.")
			return err
		}
		tx.AckCommands(h.run, 1) // whatever becomes of its frames, it has started
		if decision, err = h.judge(); err != nil {
			return err
		}
		if h.record(); decision == nil {
			ask, err = tx.Ask(id)
		}
		return err
	})
	return decision, ask, err
}

// judge answers for the mode too, since a plain host's yes passes over Claude's own.
func (h *hearing) judge() (*protocol9.Decision, error) {
	verdict, mode := h.gate.Judge(h.call), h.s.Mode
	over, err := h.overBudget()
	switch {
	case err != nil:
		return nil, err
	case verdict.Action == gate.Deny:
	case over.Action == gate.Ask:
		verdict = over
	case claude.AsksPerson(h.call.Tool):
		verdict = gate.Verdict{Action: gate.Agent, Reason: "No rule answers for a person."}
	case verdict.Action == gate.Allow && mode != api.ModePlan:
		h.out.Judged(h.call, verdict)
		return &protocol9.Decision{Behavior: api.Allow}, nil
	case verdict.Action != gate.Ask && h.modeAllows():
		verdict.Reason = cmp.Or(verdict.Reason, "No rule covers all of this, and the mode "+mode+" allows it.")
		h.out.Judged(h.call, verdict)
		return &protocol9.Decision{Behavior: api.Allow}, nil
	}
	h.out.Judged(h.call, verdict)
	switch {
	case verdict.Action == gate.Deny:
		h.out.Denied(h.ask.Tool, verdict)
		return deny(verdict.Reason), nil
	case h.ask.Kind == "":
		return deny(claude.Unshown), nil
	case verdict.Action == gate.Ask:
		h.ask.Reason, h.ask.Rule = verdict.Reason, verdict.Rule
	case mode != api.ModePlan:
		h.ask.Similar = h.gate.Offer(h.call)
	}
	patience := protocol9.Patience - time.Minute
	if ms := h.s.AskTimeoutMS; ms != nil {
		patience = min(patience, time.Duration(*ms)*time.Millisecond)
	}
	h.ask.ExpiresAt = new(h.now.Add(patience))
	h.out.Event(api.Event{Kind: api.EventAsk, Ask: &h.ask})
	return nil, nil
}

func (h *hearing) modeAllows() bool {
	reach := h.gate.Reach(h.call, false)
	return h.s.Mode == api.ModeBypass || claude.NeedsNoLeave(h.call.Tool) || reach == gate.ReadsInside ||
		reach == gate.EditsInside && h.s.Mode == api.ModeAcceptEdits
}

// overBudget asks about every call past a budget: a plain host cannot be paused.
func (h *hearing) overBudget() (gate.Verdict, error) {
	p, err := h.tx.Policy()
	if err != nil {
		return gate.Verdict{}, err
	}
	today, err := h.tx.SpentElsewhere(Day(h.now), "")
	past := func(u api.Usage, tokens int64, usd float64) bool {
		return tokens > 0 && u.Tokens() >= tokens || usd > 0 && protocol9.Value(u.CostUSD) >= usd
	}
	const why = "%s budget is used up, so each call needs a yes."
	switch b := p.Budget; {
	case past(h.s.Counted, b.SessionTokens, b.SessionUSD):
		return gate.Verdict{Action: gate.Ask, Rule: api.RuleSessionBudget, Reason: fmt.Sprintf(why, "The session's")}, err
	case past(today, b.DayTokens, b.DayUSD):
		return gate.Verdict{Action: gate.Ask, Rule: api.RuleDayBudget, Reason: fmt.Sprintf(why, "Today's")}, err
	case b.DollarsOnly() && h.s.Usage.UnpricedTokens > 0 && !h.s.PriceWaived:
		return gate.Verdict{Action: gate.Ask, Rule: api.RuleUncountedBudget, Reason: agent.UnknownCost}, err
	}
	return gate.Verdict{Action: gate.Agent}, err
}

// Collect takes the answer to an ask that is no longer open, for the request that waits. An ask
// that is still open has expired. It is stored as taken first, so that it is never sent twice.
func (l Ledger) Collect(host string, request protocol9.Call, id string) (decision *protocol9.Decision, err error) {
	err = l.Store.Write(func(tx *store.Tx) error {
		h, err := hear(tx, host, request)
		if decision = deny("The session has ended."); h == nil || err != nil {
			return err
		}
		ask, err := tx.Ask(id)
		if err != nil {
			return err
		}
		switch verdict := h.gate.Judge(h.call); {
		case ask.State == api.AskOpen:
			decision = deny(agent.Unanswered(ask.Kind))
			h.closeAsk(ask, api.AskExpired, fmt.Sprintf("Nobody answered within %s, so it was denied.", ask.ExpiresAt.Sub(ask.CreatedAt)))
		case ask.State != api.AskAnswered:
			decision = deny(cmp.Or(ask.Outcome, "Nobody allowed this."))
		case ask.Answer.Decision == api.Allow && verdict.Action == gate.Deny:
			decision = deny(verdict.Reason)
			h.out.Judged(h.call, verdict)
			h.closeAsk(ask, api.AskWithdrawn, verdict.Reason)
		default:
			ask.Command = 0
			tx.SaveAsk(ask)
			decision, err = h.decisionOf(ask, request.Input)
		}
		h.record()
		return err
	})
	return decision, err
}

func (h *hearing) decisionOf(ask *store.Ask, input json.RawMessage) (d *protocol9.Decision, err error) {
	switch answer := *ask.Answer; {
	case answer.Decision != api.Allow && ask.Kind == api.AskQuestion:
		return deny(cmp.Or(answer.Message, agent.Declined)), nil
	case answer.Decision != api.Allow:
		return deny(cmp.Or(answer.Message, "The user denied this.")), nil
	case ask.Kind == api.AskQuestion:
		input, err = json.Marshal(claude.WithAnswers(input, answer))
		return &protocol9.Decision{Behavior: api.Allow, Input: input}, err
	case ask.Kind == api.AskPlan:
		h.configurePlain(api.Settings{Mode: cmp.Or(answer.Mode, api.ModeDefault)})
		return &protocol9.Decision{Behavior: api.Allow, Input: input}, nil // with its input, Claude does not ask again
	}
	return &protocol9.Decision{Behavior: api.Allow}, nil
}

// Abandon withdraws an ask whose request has gone.
func (l Ledger) Abandon(id string) error {
	return l.Store.Write(func(tx *store.Tx) error {
		ask, err := tx.Ask(id)
		if err != nil {
			return err
		}
		e, err := open(tx, ask.Session)
		if err == nil {
			e.closeAsk(ask, api.AskWithdrawn, protocol9.GaveUp)
			e.save()
		}
		return err
	})
}
