package link

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	wire "github.com/reins/reins/wire/link"
)

// Done is the answer to a request that only succeeds or fails.
type Done struct{}

// Check asks whether a session could start with this agent, folder and settings.
type Check struct {
	Checkout
	Wish
	Settings     api.Settings   `json:"settings,omitzero"`
	Conversation string         `json:"conversation,omitempty"` // and whether this one is free to be resumed
	Guest        bool           `json:"guest,omitempty"`        // as in [agent.Launch]
	AutoCheck    *api.AutoCheck `json:"auto_check,omitempty"`
	Under        []string       `json:"under,omitempty"` // as in [Start]
}

func (Check) LinkMethod() Method[Done] { return Method[Done]{Name: "check"} }

// ListModels asks which models an agent offers.
type ListModels struct {
	Agent string `json:"agent,omitempty"`
}

func (ListModels) LinkMethod() Method[[]api.Model] {
	return Method[[]api.Model]{Name: "models", member: "models"}
}

// Judge asks what the gate would say of some tool calls.
type Judge struct {
	Calls []gate.Call `json:"calls,omitempty"`
	Draft *string     `json:"draft,omitempty"` // a policy file to try in place of the hub's
}

func (Judge) LinkMethod() Method[Verdicts] { return Method[Verdicts]{Name: "judge"} }

// Verdicts has one of each kind for each call of a [Judge].
type Verdicts struct {
	InForce []api.Verdict `json:"verdicts,omitempty"`
	Drafted []api.Verdict `json:"drafted,omitempty"` // only with a draft
}

// Titles asks what some transcripts are about. The answer is by conversation.
type Titles struct {
	Transcripts []wire.TranscriptEntry `json:"transcripts,omitempty"`
}

func (Titles) LinkMethod() Method[map[string]string] {
	return Method[map[string]string]{Name: "titles", member: "titles"}
}

// TypeKeys types into the terminal of a run.
type TypeKeys struct {
	Run  string   `json:"run,omitempty"`
	Keys []string `json:"keys,omitempty"` // chunks, each written by itself
}

func (TypeKeys) LinkMethod() Method[Done] { return Method[Done]{Name: "keys"} }
