package run

import "github.com/reins/reins/api"

// onlySandboxed gives no more work to an agent that was started in the open, once its host has sandbox = "always".
// An idle one is replaced, as in parking, and the next run has a sandbox.
type onlySandboxed struct {
	sandbox *Sandbox
	agent   *Agent
	turns   *Turns
	parking *parking
}

// MayStart implements [TurnGuard].
func (g onlySandboxed) MayStart() bool {
	switch {
	case g.sandbox.InUse():
		return true
	case g.agent.Busy(), g.parking.allowed && g.parking.replace():
	default:
		g.turns.refuseNext(api.CodeSandboxRequired, `This agent runs outside a sandbox, and its host now has sandbox = "always". `+
			"End it with `reins stop`, and send the prompt again: the session then goes on in one.")
	}
	return false
}
