package protocol9

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/protocol9/commands"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
)

// gateFor returns the gate that the hub keeps for a host, under the policy in force or a draft. It cannot see that machine's disk.
func gateFor(db store.Reader, hostID string, draft *string) (gate.Gate, error) {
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
		g.ClaudeHome = agentHome
		if path.Base(agentHome) == ".claude" {
			g.UserHome = path.Dir(agentHome)
		}
	}
	return g.With(file.Rules, grants), err
}

func deny(why string) *protocol9.Decision {
	return &protocol9.Decision{Behavior: api.Deny, Message: why}
}

// permissionRequest is a host's request to run a tool, in its session.
type permissionRequest struct {
	edit *ledger.Edit
	tx   *store.Tx
	s    *store.Session
	run  *store.Run

	gate gate.Gate
	call gate.Call
	ask  api.Ask
	out  agent.Output
}

// openRequest returns nil if the request's run is over.
func openRequest(tx *store.Tx, host string, request protocol9.Call) (*permissionRequest, error) {
	run, err := tx.Run(request.Key)
	if errors.Is(err, store.ErrNotFound) || err == nil && (run.Host != host || !commands.Owns(run)) {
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
	f, err := commands.Follower(run)
	if err != nil {
		return nil, err
	}
	pr := &permissionRequest{edit: ledger.NewEdit(tx, s, run), tx: tx, s: s, run: run, out: agent.Output{Now: ledger.Now()}}
	workspace := cmp.Or(f.Cwd, s.Cwd, request.Cwd)
	pr.call, pr.ask = claude.AskAbout(request.Use, request.Tool, request.Input, workspace)
	pr.call.Cwd, pr.call.Workspace, pr.call.Agent, pr.call.Session = cmp.Or(request.Cwd, workspace), workspace, s.Agent, s.ID
	pr.gate, err = gateFor(tx.Reader, host, nil)
	return pr, err
}

func (pr *permissionRequest) record() {
	keepBlobs(pr.tx, pr.s.ID, &pr.out)
	for _, report := range pr.out.Reports {
		pr.edit.Report(report)
	}
	pr.edit.Save()
}

// judge answers for the mode too, since the host's yes passes over Claude's own.
func (pr *permissionRequest) judge() (*protocol9.Decision, error) {
	verdict, mode := pr.gate.Judge(pr.call), pr.s.Mode
	over, err := pr.overBudget()
	switch {
	case err != nil:
		return nil, err
	case verdict.Action == gate.Deny:
	case over.Action == gate.Ask:
		verdict = over
	case claude.AsksPerson(pr.call.Tool):
		verdict = gate.Verdict{Action: gate.Agent, Reason: "No rule answers for a person."}
	case verdict.AllowedInMode(mode, claude.NeedsNoPermission(pr.call.Tool), func() gate.Reach { return pr.gate.Reach(pr.call, false) }):
		pr.out.Judged(pr.call, verdict)
		return &protocol9.Decision{Behavior: api.Allow}, nil
	}
	pr.out.Judged(pr.call, verdict)
	switch {
	case verdict.Action == gate.Deny:
		pr.out.Denied(pr.ask.Tool, verdict)
		return deny(verdict.Reason), nil
	case pr.ask.Kind == "":
		return deny(claude.Unshown), nil
	case verdict.Action == gate.Ask:
		pr.ask.Reason, pr.ask.Rule = verdict.Reason, verdict.Rule
	case mode != api.ModePlan:
		pr.ask.Similar = pr.gate.Offer(pr.call)
	}
	patience := protocol9.Patience - time.Minute
	if ms := pr.s.AskTimeoutMS; ms != nil {
		patience = min(patience, time.Duration(*ms)*time.Millisecond)
	}
	pr.ask.ExpiresAt = new(pr.edit.Now().Add(patience))
	pr.out.Event(api.Event{Kind: api.EventAsk, Ask: &pr.ask})
	return nil, nil
}

// overBudget asks about every call past a budget: the host cannot be paused.
func (pr *permissionRequest) overBudget() (gate.Verdict, error) {
	p, err := pr.tx.Policy()
	if err != nil {
		return gate.Verdict{}, err
	}
	today, err := pr.tx.SpentElsewhere(ledger.Day(pr.edit.Now()), "")
	past := func(u api.Usage, tokens int64, usd float64) bool {
		return tokens > 0 && u.Tokens() >= tokens || usd > 0 && protocol9.Value(u.CostUSD) >= usd
	}
	const why = "%s budget is used up, so each call needs a yes."
	switch b := p.Budget; {
	case past(pr.s.Counted, b.SessionTokens, b.SessionUSD):
		return gate.Verdict{Action: gate.Ask, Rule: api.RuleSessionBudget, Reason: fmt.Sprintf(why, "The session's")}, err
	case past(today, b.DayTokens, b.DayUSD):
		return gate.Verdict{Action: gate.Ask, Rule: api.RuleDayBudget, Reason: fmt.Sprintf(why, "Today's")}, err
	case b.DollarsOnly() && pr.s.Usage.UnpricedTokens > 0 && !pr.s.PriceWaived:
		return gate.Verdict{Action: gate.Ask, Rule: api.RuleUncountedBudget, Reason: agent.UnknownCost}, err
	}
	return gate.Verdict{Action: gate.Agent}, err
}

func (pr *permissionRequest) decisionOf(ask *store.Ask, input json.RawMessage) (d *protocol9.Decision, err error) {
	switch answer := *ask.Answer; {
	case answer.Decision != api.Allow && ask.Kind == api.AskQuestion:
		return deny(cmp.Or(answer.Message, agent.Declined)), nil
	case answer.Decision != api.Allow:
		return deny(cmp.Or(answer.Message, "The user denied this.")), nil
	case ask.Kind == api.AskQuestion:
		input, err = json.Marshal(claude.WithAnswers(input, answer))
		return &protocol9.Decision{Behavior: api.Allow, Input: input}, err
	case ask.Kind == api.AskPlan:
		pr.edit.Configure(api.Settings{Mode: cmp.Or(answer.Mode, api.ModeDefault)})
		return &protocol9.Decision{Behavior: api.Allow, Input: input}, nil // with its input, Claude does not ask again
	}
	return &protocol9.Decision{Behavior: api.Allow}, nil
}
