package sessions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

type raceOptions struct {
	stdio          *cmdutil.IO
	request        *request
	agents, models []string
	show, key      string
	detach, asJSON bool
}

func raceCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &raceOptions{stdio: stdio}
	cmd := &cobra.Command{
		Use:   "race PROMPT",
		Short: "Give one task to several agents or models, and compare",
		Long: `Give one task to 2 to 8 agents or models, each in a new worktree, and compare
what they make of it. Each attempt is checked, if the repository names a check.
Landing one archives the others.

Exits 0 if an attempt is done, else 10 if one needs a person, and else 11.`,
		Example: `  reins race --sandboxed --agent claude --agent codex "fix the flaky test"
  reins race --model opus --model sonnet "speed up the importer"
  reins race --show SESSION`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("show") {
				return cmp.Or(cmdutil.NotBlank("show")(cmd, args), cmdutil.Takes()(cmd, args))
			}
			return cmdutil.Takes("PROMPT...")(cmd, args)
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.show != "" {
				return cmdutil.WithHub(o.compare)(cmd, args)
			}
			return o.run(cmd.Context(), args)
		},
	}
	o.request = requestFlags(stdio, cmd).leaveOut("branch", "queue")
	o.request.getsWorktree = true
	f := cmd.Flags()
	f.Lookup("worktree").Usage = "the start of each worktree's `KEY` (default race)"
	f.StringArrayVar(&o.agents, "agent", nil, "an `AGENT` that takes part, or AGENT:MODEL; repeatable")
	f.StringArrayVar(&o.models, "model", nil, "a `MODEL` of the one agent that takes part; repeatable")
	f.StringVar(&o.show, "show", "", "compare the attempts of the race that this `SESSION` is in")
	f.BoolVarP(&o.detach, "detach", "d", false, "print the sessions' ids and return")
	_ = cmd.RegisterFlagCompletionFunc("agent", cmdutil.CompleteAgents)
	_ = cmd.RegisterFlagCompletionFunc("show", cmdutil.CompleteSessions)
	cmdutil.KeyFlag(cmd, &o.key)
	cmdutil.JSONFlag(cmd, &o.asJSON)
	return cmd
}

func (o *raceOptions) entrants() (entrants []api.Entrant, _ error) {
	for _, typed := range o.agents {
		agent, model, _ := strings.Cut(typed, ":")
		entrants = append(entrants, api.Entrant{Agent: agent, Model: model})
	}
	if len(o.models) > 0 {
		if len(entrants) > 1 || len(entrants) == 1 && entrants[0].Model != "" {
			return nil, cmdutil.Usagef("--model goes with one agent; for several, write --agent AGENT:MODEL")
		}
		agent := strings.Join(o.agents, "")
		entrants = nil
		for _, model := range o.models {
			entrants = append(entrants, api.Entrant{Agent: agent, Model: model})
		}
	}
	if len(entrants) < 2 || len(entrants) > 8 || slices.Contains(entrants, api.Entrant{}) {
		return nil, cmdutil.Usagef("name 2 to 8 who take part, each with --agent or --model")
	}
	return entrants, nil
}

func (o *raceOptions) run(ctx context.Context, words []string) error {
	entrants, err := o.entrants()
	if err != nil {
		return err
	}
	task, c, err := o.request.read(ctx, words)
	if err != nil {
		return err
	}
	race, err := c.CreateRace(ctx, api.NewRace{Task: task, Entrants: entrants}, api.WithKey(o.key))
	switch {
	case err != nil:
		return err
	case o.detach && o.asJSON:
		return o.stdio.PrintJSON(race)
	}
	for _, s := range race.Sessions {
		if !o.detach {
			follow.Introduce(o.stdio, s)
		} else if err := o.stdio.Printf("%s", s.ID); err != nil {
			return err
		}
	}
	if race.Sessions[0].AutoCheck == nil {
		o.stdio.Notef("The repository names no check, so the attempts get none. Pass --check-command for one.")
	}
	if o.detach {
		return nil
	}
	o.show = race.Sessions[0].ID
	if err := follow.NewTail(o.stdio, c).UntilEnough(ctx, race.Sessions, len(race.Sessions)); errors.Is(err, context.Canceled) {
		o.stdio.Notef("Detached; the agents keep running. Compare them with `reins race --show %s`.", o.show)
		return cmdutil.ExitInterrupted
	} else if err != nil {
		return err
	}
	if err := o.compare(ctx, c, nil); err != nil {
		return err
	}
	best := cmdutil.ExitFailed
	for _, s := range race.Sessions {
		code, _ := follow.Outcome(s)
		best = min(best, code)
	}
	if best == 0 {
		return nil
	}
	return best
}

func (o *raceOptions) compare(ctx context.Context, c *api.Client, _ []string) error {
	race, err := c.Race(ctx, o.show)
	if err != nil {
		return err
	} else if o.asJSON {
		return o.stdio.PrintJSON(race)
	}
	style := o.stdio.Style()
	var rows [][]string
	for _, s := range race.Sessions {
		status, check := style.StatusWord(s), "-"
		if s.Race.Landed {
			status, s.Check = style.Paint(ui.Green, "landed"), s.Race.Check
		} else if s.Archived {
			status = style.Paint(ui.Dim, "archived")
		}
		if s.Check != nil {
			check = style.Paint(ui.CheckInk(s.Check.State), ui.Line(string(s.Check.State)))
		}
		rows = append(rows, []string{
			ui.Line(s.ID), ui.Line(strings.TrimSpace(s.Agent + " " + s.Model)), status, check, changesOf(ctx, c, s), timeOf(s.Race), ui.Usage(s.Usage),
		})
	}
	if err := o.stdio.PrintRows(style.Table([]string{"ID", "AGENT", "STATUS", "CHECK", "DIFF", "TIME", "USED"}, rows)); err != nil {
		return err
	}
	for _, s := range race.Sessions {
		if s.Failure != nil && !s.Archived {
			why, _, _ := strings.Cut(s.Failure.Message, "\n")
			o.stdio.Notef("%s: %s (%s)", s.ID, why, s.Failure.Code)
		} else if s.Status == api.StatusNeedsYou {
			o.stdio.Notef("%s needs you: see `reins inbox`.", s.ID)
		} else if s.DeniedCalls > 0 {
			o.stdio.Notef("%s: %s denied.", s.ID, ui.Counted(s.DeniedCalls, "tool call was", "tool calls were"))
		}
	}
	o.stdio.Hint("`reins diff ID` shows an attempt, and `reins land ID` lands it and archives the others.")
	return nil
}

func changesOf(ctx context.Context, c *api.Client, s api.Session) string {
	if s.Check != nil && s.Check.Changes != nil {
		return s.Check.Changes.String()
	}
	diff, err := c.Diff(ctx, s.ID, api.DiffQuery{})
	if err != nil { // its worktree is yet to be made or is gone, or its host is away
		return "-"
	}
	changes := api.Changes{Files: len(diff.Files) + diff.More}
	for _, file := range diff.Files {
		changes.Added, changes.Removed = changes.Added+file.Added, changes.Removed+file.Removed
	}
	return changes.String()
}

func timeOf(a *api.Attempt) string {
	if a.StartedAt == nil {
		return "-"
	}
	return ui.Duration(cmp.Or(a.EndedAt, new(time.Now())).Sub(*a.StartedAt))
}
