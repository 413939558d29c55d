package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
)

// Powers are what a host's owner has allowed a hub to ask for.
type Powers struct {
	HostName string
	Allowed  []home.Power
}

// Need refuses what the host's owner has not allowed.
func (p Powers) Need(power home.Power, what string) *api.Failure {
	if slices.Contains(p.Allowed, power) {
		return nil
	}
	return &api.Failure{Code: api.CodeHostRefuses, Message: fmt.Sprintf(
		"The host %s does not allow %s. Its owner can add %q to allow under [host] in its config.toml, and restart it.",
		p.HostName, what, power)}
}

// Permit refuses a launch that amounts to running code or reading secrets past the gate.
func (p Powers) Permit(l agent.Launch) *api.Failure {
	var x agent.Extras
	if l.Extras != nil {
		x = *l.Extras
	}
	var server string
	for _, name := range slices.Sorted(maps.Keys(x.MCPServers)) {
		if server == "" && !onlyRemote(x.MCPServers[name]) {
			server = fmt.Sprintf("the MCP server %q, which may run a command or read variables", text.Line(name, 100))
		}
	}
	for _, use := range []struct {
		wanted bool
		power  home.Power
		what   string
	}{
		{l.Mode == api.ModeBypass, home.AllowBypass, "the mode " + api.ModeBypass},
		{server != "", home.AllowMCPCommands, server},
		{len(x.Plugins) > 0, home.AllowPlugins, "plugins"},
		{len(x.Env.ExtraEnv)+len(x.Env.ExtraAllowedKeys) > 0, home.AllowEnv, "additions to an agent's environment"},
	} {
		if failure := p.Need(use.power, use.what); use.wanted && failure != nil {
			return failure
		}
	}
	return nil
}

// PermitLax refuses a mode of an agent's own, in which it may run anything unasked.
func (p Powers) PermitLax(mode string) *api.Failure {
	return p.Need(home.AllowBypass, fmt.Sprintf("the mode %s, in which the agent may not ask", text.Line(mode, 100)))
}

// onlyRemote reports whether a server is an address and nothing more. Claude
// Code runs a headersHelper, and fills in ${VARIABLE} from its environment.
func onlyRemote(descriptor json.RawMessage) bool {
	var members map[string]any
	if json.Unmarshal(descriptor, &members) != nil || members["type"] != "http" && members["type"] != "sse" {
		return false
	}
	for name := range members {
		if name != "type" && name != "url" && name != "headers" {
			return false
		}
	}
	return !strings.Contains(fmt.Sprint(members), "${")
}
