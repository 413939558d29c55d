package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// hostedAgent is one agent of one host.
type hostedAgent struct {
	Name       string `json:"name"`
	Host       string `json:"host"`
	HostName   string `json:"host_name"`
	HostOnline bool   `json:"host_online"`
	Default    bool   `json:"default"`
	api.Capabilities
}

var features = []api.Feature{
	api.FeatureSteer, api.FeatureResume, api.FeatureFork, api.FeatureQuestions, api.FeatureImages, api.FeaturePDFs,
	api.FeatureModel, api.FeatureEffort, api.FeatureThinking, api.FeatureSystemPrompt, api.FeatureTokens, api.FeatureCost,
}

func (a *app) agentsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "agents",
		Short:             "List each host's agents, and what they can do",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, _ []string) error {
			agents, err := hostedAgents(ctx, c)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(agents)
			case len(agents) == 0:
				a.notef("No host has an agent. Install one, and start reins again there:\n%s", strings.Join(installHints(), "\n"))
				return nil
			}
			var rows []string
			for _, agent := range agents {
				rows = append(append(rows, ""), agentRows(a.style(), agent)...)
			}
			return a.printRows(rows[1:])
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func hostedAgents(ctx context.Context, c *api.Client) ([]hostedAgent, error) {
	hosts, err := c.Hosts(ctx)
	agents := []hostedAgent{}
	for _, h := range hosts {
		for _, name := range h.Agents {
			agents = append(agents, hostedAgent{name, h.ID, h.Name, h.Online, name == h.DefaultAgent(), h.Capabilities[name]})
		}
	}
	if err != nil || !slices.ContainsFunc(agents, func(agent hostedAgent) bool { return agent.Provisional }) {
		return agents, err
	}
	// A host only guesses at an agent that speaks for itself, so its word in the latest session counts for more.
	sessions, err := c.Sessions(ctx, api.SessionQuery{Limit: completionSessions})
	for _, s := range sessions {
		for i, agent := range agents {
			if agent.Provisional && s.Host == agent.Host && s.Agent == agent.Name && s.Capabilities != nil {
				agents[i].Capabilities = *s.Capabilities
			}
		}
	}
	return agents, err
}

func agentRows(style ui.Style, agent hostedAgent) []string {
	about := agent.Title + " on " + agent.HostName
	if !agent.HostOnline {
		about += " (offline)"
	}
	if agent.Default {
		about += ", the default there"
	}
	rows := []string{style.Paint(ui.Bold, ui.Line(agent.Name)) + "  " + ui.Line(about)}
	add := func(name, value string) {
		rows = append(rows, style.Field(fmt.Sprintf("  %-9s", name), ui.NoInk, value)...)
	}
	add("Gate", coverage(agent.Capabilities))
	add("Has", listed(agent.Features))
	add("Lacks", listed(slices.DeleteFunc(slices.Clone(features), agent.Can)))
	add("Modes", listed(agent.Modes))
	add("Efforts", listed(agent.Efforts))
	if agent.Provisional {
		add("Note", "It says for itself once it has started, and may then have fewer features and more modes.")
	}
	return rows
}

func listed[T ~string](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}

// coverage says how much of an agent's work the gate sees.
func coverage(c api.Capabilities) string {
	if c.Gate == api.GateFull {
		return strings.TrimSuffix("full. Every tool call is judged. Not judged: "+c.GateMisses, " Not judged: ")
	}
	return strings.TrimSuffix(string(c.Gate)+". Not judged: "+c.GateMisses, " Not judged: ")
}

// noteGate says what the gate misses of a session's agent, if anything.
func (a *app) noteGate(s api.Session) {
	if c := s.Capabilities; c != nil && c.Gate != api.GateFull {
		style := ui.StyleOf(a.stderr)
		fmt.Fprintln(a.stderr, strings.Join(style.Field("", ui.Dim, "With "+c.Title+" the gate is "+coverage(*c)), "\n"))
	}
}
