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
	Settings     api.Settings `json:"settings,omitzero"`
	Conversation string       `json:"conversation,omitempty"` // and whether this one is free to be resumed
}

func (Check) Method() Method[Done] { return method[Done]("check") }

// ListModels asks which models an agent offers.
type ListModels struct {
	Agent string `json:"agent,omitempty"`
}

func (ListModels) Method() Method[[]api.Model] { return method[[]api.Model]("models", "models") }

// Judge asks what the gate would say of some tool calls.
type Judge struct {
	Calls []gate.Call `json:"calls,omitempty"`
	Draft *string     `json:"draft,omitempty"` // a policy file to try in place of the hub's
}

func (Judge) Method() Method[Verdicts] { return method[Verdicts]("judge") }

// Verdicts has one of each kind for each call of a [Judge].
type Verdicts struct {
	InForce []api.Verdict `json:"verdicts,omitempty"`
	Drafted []api.Verdict `json:"drafted,omitempty"` // only with a draft
}

// Titles asks what some transcripts are about. The answer is by conversation.
type Titles struct {
	Transcripts []wire.TranscriptEntry `json:"transcripts,omitempty"`
}

func (Titles) Method() Method[map[string]string] {
	return method[map[string]string]("titles", "titles")
}

// TypeKeys types into the terminal of a run.
type TypeKeys struct {
	Run  string   `json:"run,omitempty"`
	Keys []string `json:"keys,omitempty"` // chunks, each written by itself
}

func (TypeKeys) Method() Method[Done] { return method[Done]("keys") }
