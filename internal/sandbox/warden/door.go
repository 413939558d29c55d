//go:build linux

package warden

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/wire/hook"
)

// door is how hooks and the tools of `reins mcp` in a sandbox reach the host. Any process inside can use it, as any can ask the agent to.
// So nothing passes of what a caller says about itself: the host knows the pane, the agent and the member already.
type door struct {
	server *control.Server
	home   home.Dir // the host's
	hooks  bool     // their events pass too
}

func openDoor(dir sandbox.Dir, plan sandbox.Plan) (*door, error) {
	server, err := control.OpenDoor(home.Dir(dir.Path(sandbox.DoorFolder)))
	return &door{server, home.Dir(plan.Home), plan.Hooks}, err
}

func (d *door) serve(ctx context.Context) {
	d.server.Serve(ctx, func(ctx context.Context, call control.Call) (any, func(bool)) {
		switch {
		case call.Op == control.OpTool, call.Op == control.OpOutside:
			return control.Pass(ctx, d.home, call, control.From{})
		case call.Op == "" && d.hooks:
			return control.Pass(ctx, d.home, call, control.From{Origin: api.OriginStarted, ByDoor: true})
		}
		return hook.Result{Error: "that cannot be asked from inside a sandbox"}, nil
	})
}
