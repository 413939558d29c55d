package govern

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

const auditRows = 50

var auditKinds = []string{
	api.AuditVerdict, api.AuditAnswer, api.AuditPolicy, api.AuditGrant, api.AuditMode, api.AuditPairing,
	api.AuditToken, api.AuditUser, api.AuditWorktree, api.AuditUndo, api.AuditKeys, api.AuditPreview, api.AuditBackground,
	api.AuditSchedule,
	api.AuditRemoval, api.AuditRestore,
}

func auditCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query  api.AuditQuery
		asJSON bool
	)
	cmd := withAuditFilters(&query, &cobra.Command{
		Use:     "audit",
		Short:   "List who or what allowed, denied and changed things",
		Long:    `List who or what allowed, denied and changed things, newest first.`,
		Example: "  reins audit --action deny --since 7d\n  reins audit export > audit.jsonl",
	})
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
		if asJSON && !cmd.Flags().Changed("limit") {
			query.Limit = 0
		}
		rows := []api.AuditRow{}
		for row, err := range c.Audit(ctx, query) {
			if err != nil {
				return err
			}
			if !asJSON {
				row.Input = nil // only the summary is shown
			}
			rows = append(rows, row)
		}
		header := []string{"N", "TIME", "KIND", "ACTION", "BY", "SESSION", "WHAT"}
		err := cmdutil.PrintList(stdio, asJSON, rows, "No such rows.", header, auditRow)
		if len(rows) == query.Limit && !cmd.Flags().Changed("limit") && !asJSON {
			stdio.Notef("These are the newest %d. --limit 0 shows all.", query.Limit)
		}
		return err
	})
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", auditRows, "only the newest `N`; 0 is all, as is the default with --json")
	cmdutil.JSONFlag(cmd, &asJSON)
	cmd.AddCommand(auditExportCommand(stdio), auditVerifyCommand(stdio))
	return cmd
}

func auditRow(style ui.Style, r api.AuditRow) []string {
	by := "-"
	switch {
	case r.By != "":
		by = strings.TrimSuffix(r.By+" ("+r.Device+")", " ()")
	case r.Kind == api.AuditAnswer:
		by = "time-out"
	case r.Rule != "":
		by = r.Rule
	case r.Kind == api.AuditMode:
		by = "the agent"
	}
	what := ui.Line(r.Tool + " " + r.Summary)
	if r.Salt == "" && r.Kind != api.AuditRemoval {
		what = strings.TrimSpace(what + " " + style.Paint(ui.Dim, "(erased)"))
	}
	return []string{
		strconv.FormatInt(r.N, 10), r.At.Local().Format(time.DateTime), ui.Line(r.Kind), style.Action(r.Action),
		ui.Line(by), ui.Line(cmp.Or(r.Session, "-")), what,
	}
}

func withAuditFilters(q *api.AuditQuery, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Args = cobra.MatchAll(cmdutil.Takes(), cmdutil.NotNegative("limit", &q.Limit), func(*cobra.Command, []string) error {
		if q.Kind != "" && !slices.Contains(auditKinds, q.Kind) {
			return cmdutil.Usagef("--kind takes one of %s", strings.Join(auditKinds, ", "))
		}
		return nil
	})
	f := cmd.Flags()
	f.StringVar(&q.Kind, "kind", "", "only this `KIND`: "+strings.Join(auditKinds, ", "))
	f.StringVar(&q.Action, "action", "", "only this `ACTION`, such as allow, ask, deny or expired")
	f.StringVar(&q.Session, "session", "", "only of this `SESSION`, which may have been removed")
	f.StringVar(&q.Host, "host", "", "only of this `HOST`")
	f.StringVar(&q.Rule, "rule", "", "only by the rule with this `NAME`")
	f.StringVar(&q.By, "by", "", "only by this `USER`, or a token's name or id")
	f.Func("since", "from this `TIME`: 2030-01-31, \"2030-01-31 18:00\", or so long ago, as 90m or 7d", timeInto(&q.Since, 0))
	f.Func("until", "before this `TIME`; a date lasts to its end", timeInto(&q.Until, 1))
	cmdutil.CompleteFixed(cmd, "kind", auditKinds...)
	_ = cmd.RegisterFlagCompletionFunc("session", cmdutil.CompleteSessions)
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	return cmd
}

// timeInto reads a flag's time, which is local unless it has a zone. A bare date is moved on by some days.
func timeInto(to *time.Time, days int) func(string) error {
	return func(s string) error {
		s = strings.TrimSpace(s)
		if date, err := time.ParseInLocation(time.DateOnly, s, time.Local); err == nil {
			*to = date.AddDate(0, 0, days)
			return nil
		}
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
			if at, err := time.ParseInLocation(layout, strings.Replace(s, " ", "T", 1), time.Local); err == nil {
				*to = at
				return nil
			}
		}
		if n, err := strconv.ParseUint(strings.TrimSuffix(s, "d"), 10, 16); err == nil && strings.HasSuffix(s, "d") {
			*to = time.Now().AddDate(0, 0, -int(n))
			return nil
		}
		back, err := time.ParseDuration(s)
		*to = time.Now().Add(-back)
		if err != nil || back < 0 {
			return cmdutil.Usagef(`give 2030-01-31, "2030-01-31 18:00", or so long ago, as 90m or 7d`)
		}
		return nil
	}
}

func auditExportCommand(stdio *cmdutil.IO) *cobra.Command {
	query := api.AuditQuery{Oldest: true}
	cmd := withAuditFilters(&query, &cobra.Command{
		Use:   "export",
		Short: "Print the audit as JSON Lines, oldest first",
		Long: `Print the audit as JSON Lines, oldest first. An export of all its rows can be
verified without reins.`,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			for row, err := range c.Audit(ctx, query) {
				if err == nil {
					err = stdio.PrintJSONLine(row)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	})
	cmdutil.JSONFlag(cmd, new(bool)) // it prints nothing else
	return cmd
}

func auditVerifyCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		head   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no row was altered or removed",
		Long: `Check that no row was altered or removed. It prints the head of the audit's hash
chain: keep that elsewhere, for a later --head.`,
		Args:              cobra.MatchAll(cmdutil.Takes(), cmdutil.NotBlank("head")), // as from a file that has gone
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			check, err := c.VerifyAudit(ctx, head)
			switch {
			case err != nil:
				return err
			case asJSON:
				err = stdio.PrintJSON(check)
			case check.OK:
				stdio.Notef("The chain is sound, with %s. Keep its head elsewhere, for a later --head.", ui.Count(int(check.Rows), "row"))
				err = stdio.Printf("%s", check.Head)
			}
			if err == nil && !check.OK {
				stdio.Notef("reins: the audit is broken. %s", check.Problem)
				return cmdutil.ExitError
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&head, "head", "", "the `HEAD` that an earlier check printed, to catch a chain that was rewritten")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
