package hosts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/cli/ui"
)

var features = []api.Feature{
	api.FeatureSteer, api.FeatureResume, api.FeatureFork, api.FeatureQuestions, api.FeatureImages, api.FeaturePDFs,
	api.FeatureModel, api.FeatureEffort, api.FeatureThinking, api.FeatureSystemPrompt, api.FeatureTokens, api.FeatureCost,
}

func agentsCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List each host's agents, and what they can do",
		Long: `List each host's agents: their features, their modes, and how much of their work
reins can judge.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			agents, err := cmdutil.HostedAgents(ctx, c)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(agents)
			case len(agents) == 0:
				stdio.Notef("No host has an agent. Install one, and start reins again there:\n%s", strings.Join(machine.InstallHints(), "\n"))
				return nil
			}
			var rows []string
			for _, agent := range agents {
				rows = append(append(rows, ""), agentRows(stdio.Style(), agent)...)
			}
			return stdio.PrintRows(rows[1:])
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func agentRows(style ui.Style, agent cmdutil.HostedAgent) []string {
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
	add("Gate", ui.GateCoverage(agent.Capabilities))
	add("Sandbox", agent.SandboxNote)
	add("Has", ui.List(agent.Features))
	add("Lacks", ui.List(slices.DeleteFunc(slices.Clone(features), agent.Can)))
	add("Modes", ui.List(agent.Modes))
	add("Efforts", ui.List(agent.Efforts))
	if agent.Provisional {
		add("Note", "It says for itself once it has started, and may then have fewer features and more modes.")
	}
	return rows
}
