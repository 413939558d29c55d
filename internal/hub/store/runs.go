package store

import (
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// Run is one agent process, and the cursors of its two lanes.
type Run struct {
	ID       string `json:"id"`
	Session  string `json:"session"`
	Host     string `json:"host"`
	Received int64  `json:"received"` // the last frame from the host
	Commands int64  `json:"commands"` // the last frame for it
	Acked    int64  `json:"acked"`    // the last that it has stored
	Ready    bool   `json:"ready,omitempty"`
	Stopping bool   `json:"stopping,omitempty"`
	Again    bool   `json:"again,omitempty"` // resume once it has stopped
	Ended    bool   `json:"ended,omitempty"`
	OnlyJob  bool   `json:"only_job,omitempty"` // it does one job, with no agent. Its session counts as ended meanwhile

	Parked      bool `json:"parked,omitempty"`        // set by [Tx.ParkRun]
	AskedToPark bool `json:"asked_to_park,omitempty"` // since its last turn

	Holds     int   `json:"holds,omitempty"`      // how often it has given its queue back
	ResumedAt int64 `json:"resumed_at,omitempty"` // a command that stands for a resume, in case the run never takes it

	EndedAt time.Time `json:"ended_at,omitzero"`

	DialectState json.RawMessage `json:"plain,omitempty"` // only the run's dialect reads it, and reins' own has none

	version
	tailStamp int64 // its session's, if [Tx.SaveTail] was the last to save it
}

// A run's cursor is in its session's row if [Tx.SaveTail] was the last to move it.
const selectRuns = `SELECT r.doc, coalesce(s.received, 0) FROM runs r LEFT JOIN sessions s ON s.id = r.session AND s.run = r.id `

func scanRun(row sqldb.Row) (*Run, error) {
	var (
		doc      sql.RawBytes
		received int64
	)
	if err := row.Scan(&doc, &received); err != nil {
		return nil, err
	}
	run := new(Run)
	err := json.Unmarshal(doc, run)
	run.Received = max(run.Received, received)
	return run, err
}

// Run returns one by its id.
func (r Reader) Run(id string) (*Run, error) {
	return one(sqldb.All(r.sql, scanRun, selectRuns+`WHERE r.id = $1`, id))
}

// LiveRuns returns a host's runs that have not ended.
func (r Reader) LiveRuns(host string) ([]*Run, error) {
	return sqldb.All(r.sql, scanRun, selectRuns+`WHERE r.host = $1 AND r.ended = FALSE`, host)
}

// SeatedRuns returns a host's runs that count toward its cap.
func (r Reader) SeatedRuns(host *Host) ([]*Run, error) {
	return sqldb.All(r.sql, scanRun, selectRuns+`WHERE r.host = $1 AND `+seated(host), host.ID)
}

// seated is the condition for that. An older host keeps a parked run's place for it.
func seated(host *Host) string {
	if slices.Contains(host.Features, link.FeaturePark) {
		return `r.ended = FALSE AND r.parked = FALSE`
	}
	return `r.ended = FALSE`
}

// ParkRun notes that a run's agent has gone, for the rest of the run. The caller saves the run.
func (tx *Tx) ParkRun(run *Run) {
	run.Parked = true
	tx.tx.Exec(`UPDATE runs SET parked = TRUE WHERE id = $1`, run.ID)
	tx.recount(run.Host)
}

// AddRun stores a new run.
func (tx *Tx) AddRun(run *Run) {
	tx.tx.Exec(`INSERT INTO runs (id, host, ended, doc) VALUES ($1, $2, FALSE, $3)`, run.ID, run.Host, tx.encode(run))
	tx.recount(run.Host)
}

// SaveRun stores a changed run. One that has ended loses its commands.
func (tx *Tx) SaveRun(run *Run) {
	if run.Ended && run.EndedAt.IsZero() {
		run.EndedAt = time.Now().UTC().Truncate(time.Second)
	}
	tx.forget(run.Host, run.ID)
	tx.confirmTail(run)
	tx.update(&run.version, `UPDATE runs SET session = $2, doc = $3, stamp = $4 WHERE id = $1`, ` AND stamp = $5`, run.ID, run.Session,
		tx.encode(run))
	if run.Ended {
		if tx.tx.Exec(`UPDATE runs SET ended = TRUE WHERE id = $1 AND ended = FALSE`, run.ID) > 0 {
			tx.recount(run.Host)
		}
		tx.tx.Exec(`DELETE FROM commands WHERE run = $1`, run.ID)
	}
}

// Command queues a frame for the run's host and returns its seq. The caller saves the run.
func (tx *Tx) Command(run *Run, payload wire.Payload) int64 {
	run.Commands++
	frame, err := link.Encode(run.ID, run.Commands, payload)
	tx.Fail(err)
	tx.tx.Exec(`INSERT INTO commands VALUES ($1, $2, $3, $4)`, run.ID, run.Commands, run.Host, frame)
	tx.ring(TopicCommands(run.Host))
	return run.Commands
}

// ReplaceCommands puts other frames in the place of those that wait for a run: start for its start, and rest for each
// of the others. If start is nil, the first frame stays as it is.
func (tx *Tx) ReplaceCommands(run *Run, start, rest wire.Payload) {
	for seq := run.Acked + 1; seq <= run.Commands && !run.Ended; seq++ {
		payload := rest
		if seq == 1 && start == nil {
			continue
		} else if seq == 1 && tx.waitsToStart(run) {
			payload = start
		}
		tx.replaceCommand(run, seq, payload)
	}
}

// EditCommands lets edit change each command that waits for a run. The host may have had it as it was.
func (tx *Tx) EditCommands(run *Run, edit func(wire.Payload)) {
	for seq := run.Acked + 1; seq <= run.Commands; seq++ {
		command, err := tx.command(run, seq)
		if err != nil {
			tx.Fail(err)
			return
		}
		edit(command)
		tx.replaceCommand(run, seq, command)
	}
}

func (tx *Tx) command(run *Run, seq int64) (wire.Payload, error) {
	var data []byte
	if err := tx.sql.Get([]any{&data}, `SELECT frame FROM commands WHERE run = $1 AND seq = $2`, run.ID, seq); err != nil {
		return nil, err
	}
	frame, err := link.Decode(data)
	return frame.Payload, err
}

func (tx *Tx) replaceCommand(run *Run, seq int64, payload wire.Payload) {
	frame, err := link.Encode(run.ID, seq, payload)
	tx.Fail(err)
	tx.tx.Exec(`UPDATE commands SET frame = $3 WHERE run = $1 AND seq = $2`, run.ID, seq, frame)
}

// waitsToStart is false for a run that its host has made for a terminal, whose first frame is like any other.
func (tx *Tx) waitsToStart(run *Run) bool {
	first, err := tx.command(run, 1)
	tx.Fail(err)
	_, starts := first.(*link.Start)
	return starts
}

// AckCommands drops what the host has stored. The caller saves the run.
func (tx *Tx) AckCommands(run *Run, seq int64) {
	if seq > run.Acked && seq <= run.Commands {
		run.Acked = seq
		tx.tx.Exec(`DELETE FROM commands WHERE run = $1 AND seq <= $2`, run.ID, seq)
	}
}

// RunsWithCommands returns the ids of a host's runs for which frames wait.
func (r Reader) RunsWithCommands(host string) ([]string, error) {
	return sqldb.All(r.sql, sqldb.Column[string], `SELECT DISTINCT run FROM commands WHERE host = $1`, host)
}

// Commands returns the next few frames for a run, and whether more may follow.
func (r Reader) Commands(run string, after int64) ([]link.Stored, bool, error) {
	const limit = 8
	frames, err := sqldb.All(r.sql, func(row sqldb.Row) (f link.Stored, err error) {
		err = row.Scan(&f.Seq, &f.Frame)
		return f, err
	}, `SELECT seq, frame FROM commands WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3`, run, after, limit)
	return frames, len(frames) == limit, err
}
