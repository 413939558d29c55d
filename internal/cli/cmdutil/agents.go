package cmdutil

import (
	"context"
	"slices"

	"github.com/reins/reins/api"
)

// HostedAgent is one agent of one host.
type HostedAgent struct {
	Name       string `json:"name"`
	Host       string `json:"host"`
	HostName   string `json:"host_name"`
	HostOnline bool   `json:"host_online"`
	Default    bool   `json:"default"`
	api.Capabilities
}

// HostedAgents lists the agents of every host.
func HostedAgents(ctx context.Context, c *api.Client) ([]HostedAgent, error) {
	hosts, err := c.Hosts(ctx)
	agents := []HostedAgent{}
	for _, h := range hosts {
		for _, name := range h.Agents {
			agents = append(agents, HostedAgent{name, h.ID, h.Name, h.Online, name == h.DefaultAgent(), h.Capabilities[name]})
		}
	}
	if err != nil || !slices.ContainsFunc(agents, func(agent HostedAgent) bool { return agent.Provisional }) {
		return agents, err
	}
	// Until an ACP agent has started, its host only guesses what it can do. So prefer what it reported in its latest session.
	sessions, err := c.Sessions(ctx, api.SessionQuery{Limit: RecentSessions})
	for _, s := range sessions {
		for i, agent := range agents {
			if agent.Provisional && s.Host == agent.Host && s.Agent == agent.Name && s.Capabilities != nil {
				agents[i].Capabilities = *s.Capabilities
			}
		}
	}
	return agents, err
}
