// Package door answers what a sandbox's warden asks of its host.
package door

import (
	"context"
	"encoding/json"

	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/control"
)

// Door is safe for concurrent use.
type Door struct{ Runs *run.Registry }

// Answer is the control socket's handler of [control.OpConnect] and [control.OpOutside].
func (d Door) Answer(ctx context.Context, call control.Call) (any, func(bool)) {
	outcome := control.Outcome{Text: "This process is in no sandbox of a running session."}
	r := d.Runs.OwnerOf(call.Peer)
	if r == nil && call.Op == control.OpConnect {
		r = d.Runs.OwnerOfCommand(call.Peer)
	}
	if r == nil {
		return outcome, nil
	}
	_, err := r.Do(ctx, func(w *run.Worker) {
		if !w.Sandbox.InUse() || w.State.IsEnding() {
			return
		}
		var (
			connection control.Connection
			command    control.Outside
		)
		if call.Op == control.OpConnect && json.Unmarshal(call.Event, &connection) == nil {
			outcome = w.Sandbox.Network.Connect(connection)
		} else if call.Op == control.OpOutside && json.Unmarshal(call.Event, &command) == nil {
			outcome = w.Sandbox.WayOut.Request(command)
		}
	})
	if err != nil { // nothing was stored, so the caller does as it would for a host that is down
		return nil, nil
	}
	return outcome, nil
}
