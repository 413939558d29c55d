package host

import (
	"context"
	"reflect"
	"runtime"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/link"
)

// keepDescribed tells the hub of the host, and then of a new agent, a change of policy or a full disk.
func (c *connection) keepDescribed(ctx context.Context) error {
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for told := (*link.Describe)(nil); ; {
		if err := c.catchUp(); err != nil {
			return err
		}
		if now := c.host.describe(); !reflect.DeepEqual(now, told) {
			if err := c.conn.Send(ctx, now); err != nil {
				return err
			}
			told = now
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-c.changed:
		}
	}
}

func (h *Host) describe() *link.Describe {
	d := &link.Describe{
		Name: h.Name, OS: runtime.GOOS, Version: build.Version(), Roots: h.roots(), Policy: h.rules.describe(),
		Agents: []string{}, Capabilities: map[string]api.Capabilities{}, Labels: h.Labels, MaxSessions: h.MaxSessions, Trouble: h.trouble(),
	}
	for _, power := range h.Config.Host.Allow {
		d.Allow = append(d.Allow, string(power))
	}
	for _, p := range h.programs {
		if _, failure := h.find(p); failure == nil {
			d.Agents, d.Capabilities[p.Name] = append(d.Agents, p.Name), p.Capabilities
		}
	}
	return d
}
