package host

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
)

const (
	stepBytes   = 128 << 10 // of the journal, per commit: a burst is sent on while it is still being read
	stderrBytes = 4 << 10
	maxJunk     = 100
	latestBytes = 16 << 10

	maxCheckpointBytes = 2 * keeper.MaxLine // a call that waits is in it, whole
)

// step is what has happened since the last commit.
type step struct {
	agent.Output
	hold     map[int64][]byte // commands to keep
	drop     []int64          // held commands that are done with
	written  uint64           // the last write that the journal shows
	command  bool             // one was stored, and the hub will forget it: sync
	wasReady bool             // before this step: an agent that has only just come up has no turn to cancel yet
	today    tally            // to add to the day's total
	exit     *keeper.Status
	pruneAt  time.Time // carried from step to step
}

func (r *run) begin() {
	r.step = step{Output: agent.Output{Now: time.Now().UTC()}, pruneAt: r.step.pruneAt, wasReady: r.driver != nil && r.driver.Ready()}
}

// read feeds the journal to the driver, and reports whether it stopped short of the end.
func (r *run) read() (bool, error) {
	for size := 0; size < stepBytes; {
		item, ok, err := r.journal.Next()
		if err != nil || !ok {
			return false, err
		}
		size += len(item.Data) + 256 // an empty line can make an event too
		switch item.Kind {
		case keeper.Line:
			from := len(r.step.Reports)
			r.lines.handle(r.journal.Cursor(), func() { r.line(item) })
			r.dropLateEnds(from)
		case keeper.Stderr:
			r.cp.Stderr = text.Tail(r.cp.Stderr+string(item.Data), stderrBytes)
		case keeper.Stdin:
			r.step.written = item.ID
		case keeper.Stop:
			r.stopBegan()
		case keeper.Exit:
			r.step.exit = item.Exit
			return false, nil
		}
	}
	return true, nil
}

// line passes over a stray line that is no message, but not a stream of them.
func (r *run) line(item keeper.Item) {
	item.Cut = tooLarge(item)
	switch {
	case r.cp.Junk >= maxJunk: // the run is ending, and the log has enough of it
	case r.plain && r.plainLine(item.Data, item.Cut), !r.plain && r.driver.Line(item.Data, item.Cut, &r.step.Output):
		if r.cp.Junk > 0 && !r.driver.Ready() {
			r.startBy = r.step.Now.Add(r.startTime())
		}
		r.cp.Junk = 0
	default:
		if r.cp.Junk++; r.cp.Junk == maxJunk {
			r.step.End(agent.CodeAgentProtocol, r.junkAdvice())
		}
		if soon := r.step.Now.Add(junkTime); soon.Before(r.startBy) {
			r.startBy = soon
		}
	}
}

// tooLarge reports whether a line is not to be parsed. A driver logs such a line as it is, and refuses it if it is a request.
func tooLarge(line keeper.Item) bool { return line.Cut || jsonlimit.Line.Check(line.Data) != nil }

func (r *run) junkAdvice() string {
	return fmt.Sprintf("The agent prints text that is not its protocol, as the log's raw events show. Check how the host starts `%s`.", r.cp.Agent)
}

// commit stores the step, and only then acts on it.
func (r *run) commit() error {
	s := &r.step
	if slices.ContainsFunc(s.Writes, func(data []byte) bool { return len(data) > keeper.MaxWrite }) { // it would be tried for ever
		s.Writes = nil
		s.End(agent.CodeAgentProtocol, "A reply to the agent would have "+keeper.ErrTooLarge.Error()+". Resume the session to carry on.")
	}
	if s.Abort != nil {
		r.end(s.Abort)
	}
	r.holdQueue()
	r.count()
	r.settleMail()
	r.sendDeltas()
	prune := r.pruneDue()
	if r.journal != nil {
		// Deltas alone are not worth a commit: after a crash they are only sent again.
		idle := len(s.Reports) == 0 && len(s.Writes) == 0 && s.written == 0 && s.Abort == nil && !s.command && !prune &&
			(!r.plain || !r.story().Pending())
		if idle && (len(s.Deltas) > 0 || r.journal.Cursor() == r.cp.Journal) {
			r.steer(nil, 0)
			return nil
		}
		r.cp.Journal = r.journal.Cursor()
	}

	// The host's rules have gone with its home, so no verdict may take effect.
	if len(s.Reports) > 0 && r.host.HomeGone() {
		return home.ErrGone
	}
	frames, err := r.frames()
	if err != nil {
		return err
	}
	if prune {
		r.cp.Pruned, s.pruneAt = r.acked.Load(), time.Time{}
	}
	firstWrite := r.cp.LastWrite + 1
	r.cp.LastWrite += uint64(len(s.Writes))
	if err := r.store(frames, firstWrite, prune); err != nil {
		return fmt.Errorf("commit: %w", err)
	}

	if len(frames) == 1 && len(s.Blobs) == 0 && len(frames[0].Frame) <= latestBytes {
		r.latest.Store(&frames[0])
	}
	r.publish()
	if c := r.host.connection(); c != nil && len(frames) > 0 {
		c.wake(r.key)
	}
	r.steer(s.Writes, firstWrite)
	if prune {
		r.removeBlobs()
	}
	r.begin() // lets go of big bodies
	return nil
}

func (r *run) store(frames []link.Stored, firstWrite uint64, prune bool) (err error) {
	s := &r.step
	if r.driver != nil {
		if r.cp.Driver, err = r.driver.Checkpoint(); err != nil {
			return damaged("the driver's checkpoint", err)
		}
	}
	cp, err := json.Marshal(r.cp)
	if err != nil {
		return damaged("its checkpoint", err)
	}
	if len(cp) > maxCheckpointBytes {
		return damaged("its checkpoint", fmt.Errorf("the agent has more than %d MiB of calls and requests open", maxCheckpointBytes>>20))
	}
	var day string
	if s.today != (tally{}) {
		day, _ = r.host.rules.day(s.Now)
	}
	return r.host.db.Write(s.command, func(tx *sqldb.Tx) error {
		tx.Exec(`UPDATE runs SET checkpoint = $2 WHERE id = $1`, r.id, cp)
		for seq, payload := range s.hold {
			if !slices.Contains(s.drop, seq) {
				tx.Exec(`INSERT INTO held VALUES ($1, $2, $3)`, r.id, seq, payload)
			}
		}
		for _, seq := range s.drop {
			tx.Exec(`DELETE FROM held WHERE run = $1 AND seq = $2`, r.id, seq)
		}
		if s.written > 0 {
			tx.Exec(`DELETE FROM stdin WHERE run = $1 AND id <= $2`, r.id, s.written)
		}
		for i, data := range s.Writes {
			tx.Exec(`INSERT INTO stdin VALUES ($1, $2, $3)`, r.id, firstWrite+uint64(i), data)
		}
		if day != "" {
			tx.Exec(`INSERT INTO spent VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO UPDATE
				SET tokens = tokens + $2, usd = usd + $3, renewed_tokens = renewed_tokens + $4, renewed_usd = renewed_usd + $5`,
				day, s.today.counted.Tokens, s.today.counted.USD, s.today.renewed.Tokens, s.today.renewed.USD)
		}
		if prune {
			tx.Exec(`DELETE FROM outbox WHERE run = $1 AND seq <= $2`, r.id, r.cp.Pruned)
		}
		for _, f := range frames {
			blobs := strings.Join(slices.Collect(maps.Keys(s.Blobs)), " ")
			tx.Exec(`INSERT INTO outbox VALUES ($1, $2, $3, $4)`, r.id, f.Seq, blobs, f.Frame)
		}
		return nil
	})
}

// steer tells the keeper what has been committed. On any failure it hangs up,
// as a later write must not overtake a lost one; the relay then starts over.
func (r *run) steer(writes [][]byte, firstID uint64) {
	if r.keeper == nil {
		return
	}
	err := r.keeper.Trim(r.cp.Journal)
	if r.cp.Ending {
		// Nothing more is written: a run that is ending for want of a gate must not be told to go on.
		writes = nil
		if err == nil {
			err = r.keeper.Stop()
		}
	}
	for i := 0; i < len(writes) && err == nil; i++ {
		err = r.keeper.Write(firstID+uint64(i), writes[i])
	}
	if err != nil {
		_ = r.keeper.Close()
	}
}

// resend repeats the writes that the host before may not have made. The keeper drops those that it did.
func (r *run) resend() error {
	writes, err := sqldb.All(r.host.db.Reader, sqldb.Column[[]byte], `SELECT data FROM stdin WHERE run = $1 ORDER BY id`, r.id)
	if err != nil {
		return fmt.Errorf("load writes: %w", err)
	}
	r.steer(writes, r.cp.LastWrite+1-uint64(len(writes)))
	return nil
}

func (r *run) sendDeltas() {
	if r.plain {
		return
	}
	deltas, size := r.deltas.mask(r.knownSecrets(), &r.step.Output), 0
	for _, delta := range deltas {
		size += len(delta.Text) + len(delta.Block) + len(delta.Parent)
	}
	if size > 2*stepBytes { // hundreds of batches may wait for the link
		return
	}
	if c := r.host.connection(); c != nil && len(deltas) > 0 {
		select {
		case c.deltas <- &link.Deltas{Run: r.id, Deltas: deltas}:
		default: // the link is behind, and the events will have it all
		}
	}
}
