//go:build linux

package warden

import (
	"context"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
)

// door is how the tools of `reins mcp` in a sandbox reach the host. Any process inside can use it, as any can ask the agent to.
type door struct {
	server *control.Server
	home   home.Dir // the host's
}

func openDoor(dir sandbox.Dir, hostHome string) (*door, error) {
	server, err := control.OpenDoor(home.Dir(dir.Path(sandbox.DoorFolder)))
	return &door{server, home.Dir(hostHome)}, err
}

func (d *door) serve(ctx context.Context, _ proc.ID) {
	d.server.Serve(ctx, func(ctx context.Context, call control.Call) (any, func(bool)) {
		if call.Op != control.OpTool && call.Op != control.OpOutside {
			return nil, nil
		}
		return control.Pass(ctx, d.home, call, control.From{})
	})
}
