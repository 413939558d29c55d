package run

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
)

const (
	// maxNetworkAsks bounds the cards that a script can raise at once.
	maxNetworkAsks = 8
	// maxLoggedConnections bounds what one turn's connections add to the log and the audit.
	maxLoggedConnections = 500
	// networkReviewTime is how often the rules for connections are looked at again, while a run is at work or has a card open.
	networkReviewTime = time.Second
)

type networkState struct {
	Asks    map[string]gate.Call `json:"asks,omitempty"` // that are open, by ref
	LastAsk int                  `json:"last_ask,omitempty"`
	Allowed []string             `json:"allowed,omitempty"` // the targets that a person has allowed, for this run
	Denied  map[string]string    `json:"denied,omitempty"`  // and those denied, with what the agent is told, for this turn
	Logged  []string             `json:"logged,omitempty"`  // each verdict and target that the audit has of this turn
}

// Network gives the verdict on each connection that a sandbox's warden asks about, and raises a card where no rule does.
// No connection waits here: the warden asks again, so a card outlasts its client and the host.
type Network struct {
	*networkState
	step  *Step
	place *Place
	notes *notes
	box   sandboxes.Box

	left       *sandbox.Network // as the warden has it
	reviewedAt time.Time
	// settledAt is when a rule was first seen to cover each card. A grant comes just ahead of the answer that made it.
	settledAt map[string]time.Time
}

// Connect returns how a connection stands.
func (n *Network) Connect(c control.Connection) control.Outcome {
	call := n.place.Situate(c.Call)
	if c.Decided != nil {
		return n.decide(call, *c.Decided)
	}
	switch verdict := n.place.gate().Judge(call); {
	case verdict.Action != gate.Ask:
		return n.decide(call, verdict)
	case slices.Contains(n.Allowed, call.Domain):
		return control.Outcome{Allowed: true}
	case n.Denied[call.Domain] != "":
		return control.Outcome{Text: n.Denied[call.Domain]}
	case slices.ContainsFunc(slices.Collect(maps.Values(n.Asks)), func(asked gate.Call) bool { return asked.Domain == call.Domain }):
	case len(n.Asks) >= maxNetworkAsks:
		why := fmt.Sprintf("%d other names wait for a person already.", len(n.Asks))
		return n.decide(call, gate.Verdict{Action: gate.Deny, Rule: gate.RuleSandbox, Reason: why})
	default:
		n.ask(call, verdict)
	}
	return control.Outcome{Waiting: true}
}

// decide logs a verdict, once in a turn.
func (n *Network) decide(call gate.Call, verdict gate.Verdict) control.Outcome {
	if entry := string(verdict.Action) + " " + call.Domain; !slices.Contains(n.Logged, entry) && len(n.Logged) < maxLoggedConnections {
		n.Logged = append(n.Logged, entry)
		n.step.Judged(call, verdict)
		if verdict.Action != gate.Allow {
			n.blocked(call, verdict.Reason)
		}
	}
	return control.Outcome{Allowed: verdict.Action == gate.Allow, Text: verdict.Reason}
}

func (n *Network) blocked(call gate.Call, why string) {
	message := "The sandbox stopped a connection to " + text.Line(call.Summary(), 300) + ". " + why
	n.step.Notice(api.LevelWarning, NoticeSandboxBlocked, message)
	n.notes.add(message)
}

func (n *Network) ask(call gate.Call, verdict gate.Verdict) {
	n.LastAsk++
	ref := "network-" + strconv.Itoa(n.LastAsk)
	if n.Asks == nil {
		n.Asks = map[string]gate.Call{}
	}
	n.Asks[ref] = call
	n.step.Judged(call, verdict)
	n.step.Event(api.Event{Kind: api.EventAsk, Ask: &api.Ask{
		ID: ref, Kind: api.AskPermission, State: api.AskOpen, Rule: verdict.Rule, Reason: verdict.Reason,
		Tool: &api.Tool{Name: call.Tool, Kind: api.ToolNetwork, Summary: call.Summary()}, Similar: n.place.gate().Offer(call),
	}})
	n.notes.add("A connection to " + call.Summary() + " needs a person's yes, and they have been asked. " +
		"If its command gave up waiting, run that again.")
}

func (n *Network) owns(ref string) bool { _, ok := n.Asks[ref]; return ok }

func (n *Network) waits() bool { return len(n.Asks) > 0 }

// answer takes a yes for the rest of the run. A rule that denies the connection by now still comes first.
func (n *Network) answer(ref string, answer api.Answer) {
	call := n.Asks[ref]
	delete(n.Asks, ref)
	n.reviewedAt = time.Time{}
	if answer.Decision == api.Allow {
		n.Allowed = append(n.Allowed, call.Domain)
		n.notes.add("A person has allowed connections to " + call.Summary() + ".")
		return
	}
	if n.Denied == nil {
		n.Denied = map[string]string{}
	}
	n.Denied[call.Domain] = text.Line("It was not allowed. "+answer.Message, 1000)
	n.blocked(call, n.Denied[call.Domain])
}

// turnBegan lets a new turn ask again about what was denied.
func (n *Network) turnBegan() { n.Denied, n.Logged = nil, nil }

// PolicyChanged has the next step take up the new rules.
func (n *Network) PolicyChanged() { n.reviewedAt = time.Time{} }

// review leaves the warden the rules as they are now, and closes the cards that those have settled.
// It comes before a step's command, so that the warden hears only of an answer that is committed.
func (n *Network) review() {
	if n.step.Now.Sub(n.reviewedAt) < networkReviewTime {
		return
	}
	n.reviewedAt = n.step.Now
	g := n.place.gate()
	now := &sandbox.Network{Rules: g.NetworkRules(n.place.Situate(gate.Call{})), Allowed: slices.Clone(n.Allowed)}
	if !reflect.DeepEqual(now, n.left) && n.box.SetNetwork(*now) == nil { // else it is tried again
		n.left = now
	}
	for _, ref := range slices.Sorted(maps.Keys(n.Asks)) {
		verdict := g.Judge(n.Asks[ref])
		switch {
		case verdict.Action == gate.Ask, verdict.Rule == gate.RuleUnread:
			delete(n.settledAt, ref)
		case n.settledAt[ref].IsZero():
			n.settledAt[ref] = n.step.Now
		case n.step.Now.Sub(n.settledAt[ref]) >= networkReviewTime:
			delete(n.Asks, ref)
			n.step.CloseAsk(ref, api.AskWithdrawn, verdict.Reason)
		}
	}
}

func (n *Network) due() time.Time {
	if n.reviewedAt.IsZero() {
		return time.Now()
	} else if n.waits() {
		return n.reviewedAt.Add(networkReviewTime)
	}
	return time.Time{}
}
