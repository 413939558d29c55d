// Package dialect is how the ledger commands a run without knowing what its host speaks: reins' own frames, or protocol 9 alone.
//
// A run keeps the dialect that its host had when it started. [Reins] is the one implementation, and package
// protocol9/commands has the other.
package dialect

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// Dialect is all that differs between the two kinds of host, within a transaction. It has no state of its own.
type Dialect interface {
	Abilities() Abilities

	// CheckMesh refuses if the host's sessions cannot join the mesh.
	CheckMesh() error
	// CheckStop refuses if the host cannot end a run.
	CheckStop() error
	// Configured follows a change of the host's settings. The caller saves the host.
	Configured(host *store.Host)

	// Start sends a new run its first command.
	Start(r Run, host *store.Host, start *link.Start)
	// Configure changes the settings of a run that has not ended.
	Configure(r Run, change api.Settings)
	// BlankCommands puts commands that do nothing in the place of those that wait for the host.
	BlankCommands(r Run)

	// AdmitPrompt sees a person's new prompt before it is sent, and may refuse it.
	AdmitPrompt(r Run, prompt api.NewPrompt) error
	// SendPrompt sends a prompt, or leaves it for SendWaiting. The caller saves the prompt.
	SendPrompt(r Run, p *store.Prompt, body string)
	// SendWaiting is called whenever the session is saved.
	SendWaiting(r Run)
	// PromptSettled follows the host's word on a prompt.
	PromptSettled(r Run, p *store.Prompt)
	// CancelPrompt sees to the prompt that a cancel is meant for, if its turn has not begun.
	CancelPrompt(r Run)
	// TurnFailed follows the host's word that a turn has failed.
	TurnFailed(r Run)

	// SendAnswer returns the command that carries an ask's answer.
	SendAnswer(r Run, ask *store.Ask) int64
	// AskOutcome says what the host's word on an ask comes to.
	AskOutcome(ask *store.Ask, reported agent.AskOutcome) agent.AskOutcome
}

// Abilities are what a kind of host can do.
type Abilities struct {
	EndsRuns       bool // when it is told to
	CountsCommands bool // the end of a run says which commands it took
	LiteralPrompts bool // it can keep an @path or a /command in a prompt from acting
	KeepsPromptIDs bool // a transcript shows which prompts came from reins
}

// Run is a run and its session, open for change. The ledger saves both.
type Run struct {
	*store.Run
	Tx       *store.Tx
	Owner    *store.Session
	Prompts  Prompts
	Settings Settings
}

// Send queues a command for the run's host, and returns its seq.
func (r Run) Send(command wire.Payload) int64 { return r.Tx.Command(r.Run, command) }

// Prompts is the queue of the run's session.
type Prompts interface {
	Queued() []*store.Prompt
	TextOf(p *store.Prompt) string
	Settle(p *store.Prompt, state api.PromptState, reason string)
	Hold(prompts []*store.Prompt)
	CancelNext()
}

// Settings records what became of a change of the session's settings.
type Settings interface {
	Settle(change agent.SettingsChange)
}
