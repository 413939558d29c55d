package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	replayBatch     = 500     // calls; a page of the audit bounds their bytes
	maxReplayedCall = 2 << 20 // so that a page and the draft fit in one frame
	maxGroups       = 10_000  // older changes that fit none of these are only counted
	maxChanges      = 500
)

// replayer tries a draft on past calls, newest first.
type replayer struct {
	api.Replay
	judge  judge
	draft  string
	away   map[string]bool // hosts
	groups map[string]int  // places in Changes
}

func replay(ctx context.Context, db store.Reader, j judge, draft string, since time.Time) (api.Replay, error) {
	if _, err := ledger.ParseDraft(draft); err != nil {
		return api.Replay{}, err
	}
	r := replayer{Replay: api.Replay{Changes: []api.ReplayChange{}}, judge: j, draft: draft, away: map[string]bool{}, groups: map[string]int{}}
	for filter := (store.AuditFilter{Kind: api.AuditVerdict, Since: since}); ; {
		rows, more, err := db.AuditPage(filter, replayBatch)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return api.Replay{}, err
		}
		byHost := map[string][]store.AuditRow{}
		for _, row := range rows {
			byHost[row.Host], filter.After = append(byHost[row.Host], row), row.N
		}
		for host, rows := range byHost {
			if err := r.try(ctx, host, rows); err != nil {
				return api.Replay{}, err
			}
		}
		if !more || filter.After == 0 {
			break
		}
	}
	slices.SortStableFunc(r.Changes, func(a, b api.ReplayChange) int { return cmp.Or(b.Count-a.Count, b.At.Compare(a.At)) })
	r.Changes = r.Changes[:min(len(r.Changes), maxChanges)]
	return r.Replay, nil
}

func (r *replayer) try(ctx context.Context, host string, rows []store.AuditRow) error {
	var (
		calls []gate.Call
		from  []store.AuditRow
	)
	for _, row := range rows {
		var in ledger.VerdictInput
		if r.away[host] || len(row.Input) > maxReplayedCall || json.Unmarshal(row.Input, &in) != nil || in.Digest != "" {
			r.Skipped++
			continue
		}
		calls, from = append(calls, in.Call), append(from, row)
	}
	if len(calls) == 0 {
		return nil
	}
	reply, err := r.judge.verdicts(ctx, host, calls, &r.draft)
	if errors.Is(err, link.ErrNoReply) {
		r.away[host], r.Skipped = true, r.Skipped+len(calls)
		return nil
	} else if err != nil {
		return err
	}
	r.Calls += len(calls)
	for i, call := range calls {
		if was, would := reply.InForce[i], reply.Drafted[i]; was.Action != would.Action {
			r.note(from[i], call.Summary(), was, would)
		}
	}
	return nil
}

func (r *replayer) note(row store.AuditRow, summary string, from, to api.Verdict) {
	r.Changed++
	key := ids.From(row.Tool, summary, string(from.Action), from.Rule, string(to.Action), to.Rule)
	i, known := r.groups[key]
	if !known {
		i = len(r.Changes)
		if i == maxGroups {
			return
		}
		from.Reason, to.Reason = text.Line(from.Reason, 300), text.Line(to.Reason, 300)
		r.groups[key], r.Changes = i, append(r.Changes, api.ReplayChange{Tool: row.Tool, Summary: text.Line(summary, 300), From: from, To: to})
	}
	change := &r.Changes[i]
	change.Count++
	if row.At.After(change.At) {
		change.Session, change.At = row.Session, row.At
	}
}
