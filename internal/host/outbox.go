package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

const outboxBatchBytes = 512 << 10

// outbox returns the next frames for the hub, once the hub has their blobs.
func (r *run) outbox(ctx context.Context, after int64) (frames []link.Stored, more bool, err error) {
	if err := r.awaitTurn(ctx); err != nil {
		return nil, false, err
	}
	if f := r.latest.Load(); f != nil && f.Seq == after+1 && f.Seq == r.sent.Load() {
		return []link.Stored{*f}, false, nil
	}
	var (
		size  int
		blobs string
	)
	// Only as far as sent, so that no acknowledgement can run ahead of it.
	err = r.host.db.Each(func(row sqldb.Row) error {
		var f link.Stored
		if err := row.Scan(&f.Seq, &blobs, &f.Frame); err != nil {
			return err
		}
		frames = append(frames, f)
		if size += len(f.Frame); size >= outboxBatchBytes || blobs != "" {
			more = true
			return sqldb.ErrEnough
		}
		return nil
	}, `SELECT seq, blobs, frame FROM outbox WHERE run = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`, r.id, after, r.sent.Load())
	if err != nil {
		return nil, false, fmt.Errorf("read outbox: %w", err)
	}
	// A blob belongs to the run's session, which an earlier frame of a terminal may change.
	if blobs != "" && r.terminal.Load() != nil {
		if len(frames) > 1 {
			return frames[:len(frames)-1], true, nil
		} else if err := until(ctx, func() bool { return r.acked.Load() >= after || r.disowned.Load() }); err != nil {
			return nil, false, err
		}
	}
	for id := range strings.FieldsSeq(blobs) {
		if err := r.upload(ctx, frames[len(frames)-1].Seq, id); err != nil {
			return nil, false, err
		}
	}
	return frames, more, nil
}

// frames turns the step's reports into the outbox's next frames: one at most, for a reins hub.
func (r *run) frames() ([]link.Stored, error) {
	s := &r.step
	if r.plain {
		return r.plainFrames(), nil
	}
	if len(s.Reports) == 0 {
		return nil, nil
	}
	r.noticeMoves()
	for _, report := range s.Reports {
		if ev := report.Event; ev != nil && ev.Transition != nil && ev.Transition.From != ev.Transition.To {
			ev.Transition.Where = new(workspace.Locate(r.cp.Cwd))
			r.cp.Where.Branch = ev.Transition.Where.Branch
		} else if report.Judged != nil {
			report.Judged.Call = r.place(report.Judged.Call)
		}
	}
	maskReports(r.knownSecrets(), &s.Output, &r.cp.Masked)
	r.cp.Sent++
	frame, err := link.Encode(r.id, r.cp.Sent, &link.Output{Reports: s.Reports})
	if err != nil {
		// Only absurd ids and names get here, as bodies are bounded. The step would fail for ever.
		s.Reports = slices.DeleteFunc(s.Reports, func(report agent.Report) bool { return report.End == nil })
		r.end(&api.Failure{Code: api.CodeAgentFailed, Message: "The agent printed something that cannot be passed on: " + err.Error()})
		frame, err = link.Encode(r.id, r.cp.Sent, &link.Output{Reports: s.Reports})
	}
	if err != nil {
		return nil, damaged("its last frame", err)
	}
	return []link.Stored{{Seq: r.cp.Sent, Frame: frame}}, r.saveBlobs(r.cp.Sent, s.Blobs)
}

func (r *run) pruneDue() bool {
	if r.acked.Load() <= r.cp.Pruned {
		return false
	}
	if r.step.pruneAt.IsZero() {
		r.step.pruneAt = r.step.Now.Add(pruneTime)
	}
	return !r.step.Now.Before(r.step.pruneAt)
}
