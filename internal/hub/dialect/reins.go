package dialect

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// Reins is the dialect of a host that runs reins. Such a host keeps the queue of prompts and the gate itself.
type Reins struct{}

func (Reins) Abilities() Abilities {
	return Abilities{EndsRuns: true, CountsCommands: true, LiteralPrompts: true, KeepsPromptIDs: true}
}

func (Reins) CheckMesh() error       { return nil }
func (Reins) CheckStop() error       { return nil }
func (Reins) Configured(*store.Host) {}

func (Reins) Start(r Run, _ *store.Host, start *link.Start) { r.Send(start) }

// Configure leaves the change pending until the agent confirms it.
func (Reins) Configure(r Run, change api.Settings) {
	r.Owner.Pending = new(agent.Merge(*cmp.Or(r.Owner.Pending, &api.Settings{}), change))
	if !r.Stopping {
		r.Send(&link.Configure{Settings: change})
	}
}

// BlankCommands leaves a start without a folder, which starts nothing.
func (Reins) BlankCommands(r Run) {
	r.Tx.ReplaceCommands(r.Run, &link.Start{Session: r.Owner.ID, Agent: r.Owner.Agent}, &link.Stop{})
}

func (Reins) AdmitPrompt(Run, api.NewPrompt) error { return nil }

func (Reins) SendPrompt(r Run, p *store.Prompt, body string) {
	p.Round = r.Holds + 1
	content := api.NewPrompt{Text: body, Delivery: p.Delivery, Attachments: p.Attachments, Literal: p.Literal}
	p.Command = r.Send(&link.Prompt{ID: p.ID, Round: p.Round, CarriesOn: p.CarriesOn, NewPrompt: content})
}

func (Reins) SendWaiting(Run)                  {}
func (Reins) PromptSettled(Run, *store.Prompt) {}
func (Reins) CancelPrompt(r Run)               { r.Prompts.CancelNext() }
func (Reins) TurnFailed(Run)                   {}

func (Reins) SendAnswer(r Run, ask *store.Ask) int64 {
	return r.Send(&link.Answer{Ref: ask.Ref, Answer: *ask.Answer})
}

func (Reins) AskOutcome(_ *store.Ask, reported agent.AskOutcome) agent.AskOutcome { return reported }
