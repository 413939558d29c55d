package host

import (
	"context"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
)

//go:embed migrations/*.sql
var migrations embed.FS

// checkpoint is all that a host remembers of a run. Later hosts must read it, so only add members.
type checkpoint struct {
	Session      string `json:"session"`
	Cwd          string `json:"cwd"`
	Workspace    string `json:"workspace,omitempty"`
	Agent        string `json:"agent"`
	Protocol     string `json:"protocol,omitempty"` // names the driver, whatever the settings say of the agent by now
	AskTimeoutMS *int64 `json:"ask_timeout_ms,omitempty"`

	Conversation string `json:"conversation,omitempty"` // the agent's own id, as last reported or resumed
	Parking      bool   `json:"parking,omitempty"`      // the agent is being ended for being idle
	Parked       bool   `json:"parked,omitempty"`       // and has gone
	Roused       bool   `json:"roused,omitempty"`       // a command that was not taken wants an agent

	Tip  string     `json:"tip,omitempty"`  // the last entry of the transcript that the log is known to have
	Home *agentHome `json:"home,omitempty"` // unless it is the host's

	Where     whereabouts  `json:"where,omitzero"`
	Masked    maskedLabels `json:"masked,omitempty"`
	StartedAt time.Time    `json:"started_at,omitzero"`
	Terminal  *terminalRun `json:"terminal,omitempty"` // if it was found in one
	Plain     *plainRun    `json:"plain,omitempty"`    // if it is for a controller that knows only protocol 9

	Received  int64         `json:"received"`   // the last command stored
	Taken     int64         `json:"taken"`      // the last one acted on; none is once the run is ending
	Sent      int64         `json:"sent"`       // the last frame put in the outbox
	Pruned    int64         `json:"pruned"`     // the last frame taken out of it
	LastWrite uint64        `json:"last_write"` // the last id given to a write
	Journal   keeper.Cursor `json:"journal"`

	Member   *api.Join `json:"member,omitempty"`
	Mail     []letter  `json:"mail,omitempty"`
	Carriers int       `json:"carriers,omitempty"`

	Driver     json.RawMessage     `json:"driver,omitempty"` // set once the agent is started
	Try        try                 `json:"try,omitempty"`
	Queue      []queued            `json:"queue,omitempty"`
	Rounds     bool                `json:"rounds,omitempty"`    // a prompt has named its round, so the hub counts holds
	Holds      int                 `json:"holds,omitempty"`     // how often the queue was given back
	Settings   api.Settings        `json:"settings,omitzero"`   // changes that wait for the agent to be ready
	Deadlines  map[string]deadline `json:"deadlines,omitempty"` // of asks
	Stderr     string              `json:"stderr,omitempty"`    // its end
	Junk       int                 `json:"junk,omitempty"`      // lines in a row that were no messages
	Stopping   bool                `json:"stopping,omitempty"`  // a stop waits for a fork or a reply to be stored
	Spent      amount              `json:"spent,omitzero"`      // by the session, since its budget was last renewed
	Renewed    amount              `json:"renewed,omitzero"`    // and before that
	BudgetAsk  *budgetAsk          `json:"budget_ask,omitempty"`
	BudgetAsks int                 `json:"budget_asks,omitempty"`
	Price      price               `json:"price,omitempty"`
	Ending     bool                `json:"ending,omitempty"`
	Dying      bool                `json:"dying,omitempty"`   // the journal has been read up to where the keeper began to end it
	Failure    *api.Failure        `json:"failure,omitempty"` // why, unless it was asked to stop
	Ended      bool                `json:"ended,omitempty"`
}

// queued is a prompt in the table of held commands.
type queued struct {
	Seq   int64  `json:"seq"`
	ID    string `json:"id"`
	Round int    `json:"round,omitempty"` // as its command has it
	Steer bool   `json:"steer,omitempty"`
	Jumps bool   `json:"jumps,omitempty"` // it interrupted a turn, and goes before those that did not

	Fetching bool `json:"fetching,omitempty"` // its attachments may not be here yet
}

func openDB(dir home.Dir) (*sqldb.DB, string, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, "", err
	}
	db, err := sqldb.Open(dir.Path(dbFile), files)
	if err != nil {
		return nil, "", explainDB(dir, err)
	}
	if err := db.CheckPages(); err != nil {
		return nil, "", errors.Join(explainDB(dir, err), db.Close())
	}
	var generation string
	err = db.Write(true, func(tx *sqldb.Tx) error {
		tx.Exec(`INSERT INTO meta VALUES ('generation', $1) ON CONFLICT DO NOTHING`, ids.New())
		return tx.Get([]any{&generation}, `SELECT value FROM meta WHERE name = 'generation'`)
	})
	if err != nil {
		return nil, "", errors.Join(explainDB(dir, err), db.Close())
	}
	return db, generation, nil
}

// unreadableRun takes the place of a checkpoint that cannot be read. Its cursor is past any
// command, so the hub ends the run by name, and never takes it for one that has yet to start.
var unreadableRun = checkpoint{Session: "unknown", Received: 1 << 52, Sent: 1, Ended: true}

func (h *Host) loadRuns(ctx context.Context) (runs []*run, err error) {
	var unreadable []string
	err = h.db.Each(func(row sqldb.Row) error {
		var (
			id   string
			data []byte
			cp   checkpoint
		)
		if err := row.Scan(&id, &data); err != nil {
			return err
		}
		if err := json.Unmarshal(data, &cp); err != nil || cp.Session == "" {
			h.Log.Error("a run's checkpoint cannot be read, so the run is ended", "run", id, "error", err)
			cp, unreadable = unreadableRun, append(unreadable, id)
		}
		if ids.Valid(id) { // it names a folder
			runs = append(runs, h.newRun(id, cp))
		}
		return nil
	}, `SELECT id, checkpoint FROM runs`)
	for _, id := range unreadable {
		if ids.Valid(id) {
			h.removeFolder(ctx, id) // now, as the hub may be away
		}
		err = errors.Join(err, h.db.Write(false, func(tx *sqldb.Tx) error {
			state, err := json.Marshal(unreadableRun)
			tx.Exec(`UPDATE runs SET checkpoint = $2 WHERE id = $1`, id, state)
			return err
		}))
	}
	return runs, err
}

// loadJSON reads the one column of one row into v.
func (h *Host) loadJSON(v any, query string, args ...any) error {
	var data []byte
	if err := h.db.Get([]any{&data}, query, args...); err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return damaged("it is not the JSON that was stored", err)
	}
	return nil
}

func (r *run) loadHeld(seq int64, payload any) error {
	data, fresh := r.step.hold[seq]
	if fresh {
		return json.Unmarshal(data, payload)
	}
	if err := r.host.loadJSON(payload, `SELECT payload FROM held WHERE run = $1 AND seq = $2`, r.id, seq); errors.Is(err, sql.ErrNoRows) {
		return damaged("a command is missing", err)
	} else if err != nil {
		return fmt.Errorf("load command %d: %w", seq, err)
	}
	return nil
}

// storeMeta keeps v as JSON under a name.
func storeMeta(db *sqldb.DB, name string, v any, durable bool) error {
	doc, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return db.Write(durable, func(tx *sqldb.Tx) error {
		tx.Exec(`INSERT INTO meta VALUES ($1, $2) ON CONFLICT DO UPDATE SET value = $2`, name, string(doc))
		return nil
	})
}
