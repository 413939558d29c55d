package hooked

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

const answeredAtTerminal = "It was answered at the terminal."

// asks are the open asks, from hooks and from the screen.
type asks struct {
	Held    []*held `json:"asks,omitempty"`
	LastAsk int     `json:"last_ask,omitempty"`

	asksDeps
}

type asksDeps struct {
	effects *effects
	view    *view
}

// held is an open ask. It came from a hook if it has a seal, and else from the screen.
type held struct {
	Ref      string          `json:"ref"`
	Kind     api.AskKind     `json:"kind"`
	Since    time.Time       `json:"since"`
	Call     *gate.Call      `json:"call,omitempty"` // of a permission, which a rule may come to deny while it waits
	Answer   *api.Answer     `json:"answer,omitempty"`
	Subagent bool            `json:"subagent,omitempty"`
	Seal     string          `json:"seal,omitempty"`
	Use      string          `json:"use,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"` // of questions and plans, which an answer must repeat

	Relay     string    `json:"relay,omitempty"`     // the hook process that waits, while one does
	AwaySince time.Time `json:"away_since,omitzero"` // it is not connected
	Passed    bool      `json:"passed,omitempty"`    // it has printed the answer

	Fingerprint string `json:"fingerprint,omitempty"` // of its dialog, if keys are the way to answer
	Manual      bool   `json:"manual,omitempty"`
	Reserved    bool   `json:"reserved,omitempty"` // keys may be on their way
}

// awaited reports whether its hook waits, and no answer has come from afar.
func (h *held) awaited() bool { return h.Relay != "" && h.Answer == nil }

func (a *asks) find(match func(*held) bool) *held {
	if i := slices.IndexFunc(a.Held, match); i >= 0 {
		return a.Held[i]
	}
	return nil
}

func (a *asks) open(out *agent.Output, h *held, ask api.Ask) {
	a.LastAsk++
	h.Ref, h.Kind, h.Since = "ask-"+strconv.Itoa(a.LastAsk), ask.Kind, out.Now
	ask.ID, ask.State, ask.Dialog = h.Ref, api.AskOpen, cmp.Or(ask.Dialog, new(api.Dialog))
	a.Held = append(a.Held, h)
	out.Event(api.Event{Kind: api.EventAsk, Ask: &ask})
}

func (a *asks) close(out *agent.Output, h *held, state api.AskState, outcome string) {
	a.releaseHook(h)
	a.Held = slices.DeleteFunc(a.Held, func(other *held) bool { return other == h })
	a.view.sightAt = out.Now // what the screen shows may be this one still
	out.CloseAsk(h.Ref, state, outcome)
}

// releaseHook lets a hook go with no word. Claude does not end one that the person has beaten with a yes.
func (a *asks) releaseHook(h *held) {
	if h.Relay != "" {
		a.effects.add(Effect{Ref: h.Relay, Reply: nothing})
	}
	h.Relay, h.AwaySince = "", time.Time{}
}

// closeUnexplained closes an ask whose dialog has gone with no word of how.
func (a *asks) closeUnexplained(out *agent.Output, h *held) {
	if h.Answer != nil {
		a.close(out, h, api.AskUncertain, "The dialog has closed, and the agent has not shown whose answer it took.")
	} else {
		a.close(out, h, api.AskWithdrawn, answeredAtTerminal)
	}
}

// closeAnswered closes an ask that has had an answer: ours, or one at the terminal.
func (a *asks) closeAnswered(out *agent.Output, h *held, ours bool) {
	if ours {
		a.close(out, h, api.AskDelivered, "")
	} else {
		a.close(out, h, api.AskWithdrawn, answeredAtTerminal)
	}
}

// heldBy returns the ask for which a hook's process waits, or nil.
func (a *asks) heldBy(relay string) *held {
	return a.find(func(h *held) bool { return h.Relay == relay })
}

// about returns the ask that a hook has raised about a call, unless keys are answering it.
func (a *asks) about(use string, seal func() string) *held {
	return a.find(func(h *held) bool {
		return h.Seal != "" && !h.Reserved && (h.Use == use || h.Use == "" && h.Seal == seal())
	})
}
