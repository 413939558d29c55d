package asks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// queueGlance is how far into the queue the inbox counts, so that it loads as fast however long that is.
const queueGlance = 100

// resultRows returns what has come of the sessions whose id starts with prefix.
func resultRows(ctx context.Context, c *api.Client, style ui.Style, prefix string) ([]string, error) {
	sessions, err := c.Sessions(ctx, api.SessionQuery{View: api.ViewInbox})
	if err != nil {
		return nil, err
	}
	var (
		ready, failed, finished []api.Session
		cutOff                  int
		used                    api.Usage
	)
	for _, s := range slices.Backward(sessions) {
		if s.CutOff && strings.HasPrefix(s.ID, prefix) {
			cutOff++
		}
		// Whoever follows a session in a terminal has seen it end, and nothing there marks it as read.
		leftAlone := s.Check != nil || s.Queue || s.KeepGoing || s.Schedule != ""
		switch {
		case !s.Unread || !leftAlone || ui.Busy(s) || s.Status == api.StatusNeedsYou || !strings.HasPrefix(s.ID, prefix):
			continue
		case s.ReadyToLand():
			ready = append(ready, s)
		case failureOf(s) != nil:
			failed = append(failed, s)
		default:
			finished = append(finished, s)
		}
		used = used.Plus(s.Usage)
	}
	var notes []string
	if used.Tokens() > 0 {
		notes = append(notes, "These have used "+ui.Usage(used)+".")
	}
	if cutOff > 0 {
		notes = append(notes, ui.Counted(cutOff, "session was", "sessions were")+" cut off. `reins resume --all` carries on.")
	}
	if prefix == "" {
		notes = append(notes, queueNotes(ctx, c)...)
	}
	return paragraphs(section(style, "Ready to land", ready), section(style, "Failed", failed), section(style, "Finished", finished), notes), nil
}

// failureOf returns that of a session, or else of its landing.
func failureOf(s api.Session) *api.Failure {
	if job := s.Job; s.Failure == nil && job != nil && job.Kind == api.JobLand {
		return job.Failure
	}
	return s.Failure
}

func queueNotes(ctx context.Context, c *api.Client) []string {
	q, _ := c.Queue(ctx, queueGlance) // the rest of the inbox stands without it
	if len(q.Sessions) == 0 {
		return nil
	}
	count := ui.Counted(len(q.Sessions), "session waits", "sessions wait")
	if q.More {
		count = fmt.Sprintf("Over %d sessions wait", queueGlance)
	}
	return append([]string{count + " in the queue."}, ui.Blockers(q.Blockers)...)
}

func section(style ui.Style, title string, sessions []api.Session) []string {
	if len(sessions) == 0 {
		return nil
	}
	var cells [][]string
	for _, s := range sessions {
		cells = append(cells, []string{ui.Line(s.ID), style.CheckCell(s.Check), ui.Cost(s.Usage), ui.Title(s)})
	}
	table := style.Table([]string{"ID", "CHECK", "COST", "TITLE"}, cells)
	rows := []string{style.Paint(ui.Bold, title), table[0]}
	for i, s := range sessions {
		if rows = append(rows, table[i+1]); s.Race != nil {
			rows = append(rows, style.Field("  ", ui.Dim, "The attempt of "+strings.TrimSpace(s.Agent+" "+s.Model)+": `reins race --show "+s.ID+"` compares.")...)
		}
		if f := failureOf(s); f != nil {
			why, _, _ := strings.Cut(f.Message, "\n")
			rows = append(rows, style.Field("  ", ui.Red, why+" ("+f.Code+")")...)
		} else if s.DeniedCalls > 0 {
			rows = append(rows, style.Field("  ", ui.Yellow, ui.Counted(s.DeniedCalls, "tool call was", "tool calls were")+" denied.")...)
		}
	}
	return rows
}

// paragraphs puts an empty row between those that have any.
func paragraphs(all ...[]string) (rows []string) {
	for _, paragraph := range all {
		if len(rows) > 0 && len(paragraph) > 0 {
			rows = append(rows, "")
		}
		rows = append(rows, paragraph...)
	}
	return rows
}
