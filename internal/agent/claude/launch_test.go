package claude

import (
	"slices"
	"testing"

	"github.com/reins/reins/internal/agent"
)

func TestLaunch_EachOptionHasItsOwnEffect(t *testing.T) {
	for name, c := range map[string]struct {
		launch agent.Launch
		want   []string
	}{
		"none":                {agent.Launch{}, []string{"subagent text", "folder's settings", "fork note"}},
		"extras alone":        {agent.Launch{Extras: &agent.Extras{}}, []string{"subagent text", "folder's settings", "fork note"}},
		"only named settings": {agent.Launch{OnlyNamedSettings: true}, []string{"subagent text", "fork note"}},
		"not opted in":        {agent.Launch{SubagentTextOptIn: true}, []string{"folder's settings", "fork note"}},
		"opted in": {
			agent.Launch{SubagentTextOptIn: true, Extras: &agent.Extras{SubagentText: true}},
			[]string{"subagent text", "folder's settings", "fork note"},
		},
		"renewed prompt": {agent.Launch{RenewSystemPrompt: true}, []string{"subagent text", "folder's settings", "new prompt", "fork note"}},
		"no fork note":   {agent.Launch{NoForkNote: true}, []string{"subagent text", "folder's settings"}},
	} {
		c.launch.Resume, c.launch.Fork, c.launch.SystemPrompt = "earlier", true, "Be brief."
		place := agent.Place{Trust: agent.TrustAll}
		var got []string
		for _, effect := range [][2]string{
			{"--forward-subagent-text", "subagent text"},
			{"--setting-sources=user,project,local", "folder's settings"},
			{"--system-prompt-snapshot=off", "new prompt"},
		} {
			if slices.Contains(Args(c.launch, place), effect[0]) {
				got = append(got, effect[1])
			}
		}
		if Start(place, c.launch, agent.Hooks{}, new(agent.Output)).Copying() {
			got = append(got, "fork note")
		}
		same(t, name, got, c.want)
	}
}
