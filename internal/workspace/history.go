package workspace

import (
	"bufio"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reins/reins/api"
)

// SnapshotLife is how long a session's snapshots are kept after its last turn, undo or redo.
const SnapshotLife = 30 * 24 * time.Hour

// Snapshots is the folder that has a [History] for each session. Nothing of one is in a repository, so none can be pushed.
type Snapshots string

// Snapshots returns those of a home.
func (h Home) Snapshots() Snapshots { return Snapshots(filepath.Join(string(h), "snapshots")) }

// Sessions returns those that have any.
func (s Snapshots) Sessions() (ids []string) {
	entries, _ := os.ReadDir(string(s)) // no folder, no snapshots
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// Expired reports whether a session's have had their time.
func (s Snapshots) Expired(session string, now time.Time) bool {
	info, err := os.Stat(filepath.Join(string(s), session))
	return err == nil && now.Sub(info.ModTime()) > SnapshotLife
}

// Remove deletes a session's.
func (s Snapshots) Remove(session string) error {
	if err := CheckKey(session); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(string(s), session))
}

// History is what a host keeps of a session's turns, in order to show and to undo them. Each method that changes it has
// stored that when it returns, and may be called again after a crash.
//
// Its folder has one whole snapshot, from the start of the last turn. For each turn, it has what that changed, and the
// changes that lead from the start of the turn before to its own.
type History struct {
	historyRecord
	all     Snapshots
	session string
}

// historyRecord is a History's file. Later releases must read it, so members are only ever added.
type historyRecord struct {
	Top   string      `json:"top,omitempty"`
	Turns []*keptTurn `json:"turns,omitempty"`
	Bytes int64       `json:"bytes,omitempty"` // of the contents

	Undos []*restoring `json:"undos,omitempty"` // that can be redone, the last first
	Last  *restoring   `json:"last,omitempty"`  // the latest undo, redo or fork
	Plans int          `json:"plans,omitempty"` // how many there have been

	Rewind  *Rewind `json:"rewind,omitempty"`
	Claimed bool    `json:"claimed,omitempty"` // it is a fork, and nothing had the key of its worktree before it
	Forked  bool    `json:"forked,omitempty"`  // it is a fork, whose start has been seen to
	Origin  Mark    `json:"origin,omitzero"`   // of a fork: what it was copied from
	Note    string  `json:"note,omitempty"`    // for the agent, at its next turn
}

// Mark is a place in an agent's own record of a conversation. The zero value is the place before any.
type Mark struct {
	Conversation string `json:"conversation,omitempty"`
	Tip          string `json:"tip,omitempty"` // the last entry, if that is known
}

func (m Mark) isKnown() bool { return m.Conversation == "" || m.Tip != "" }

// keptTurn is one turn.
type keptTurn struct {
	api.Turn
	Key    string `json:"key"`            // tells a repeated start from the next turn's
	Note   string `json:"note,omitempty"` // that went with its prompt
	Before Mark   `json:"before,omitzero"`
	After  Mark   `json:"after,omitzero"`
	Head   string `json:"head,omitempty"`  // at its end, as in a snapshot
	Doubt  string `json:"doubt,omitempty"` // why its changes may not all be its own
}

// Open returns a session's history, which is empty if it has had no turn.
func (s Snapshots) Open(session string) (*History, error) {
	if err := CheckKey(session); err != nil {
		return nil, err
	}
	h := &History{all: s, session: session}
	data, err := os.ReadFile(h.path("history.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	} else if err == nil {
		err = json.Unmarshal(data, &h.historyRecord)
	}
	if err != nil {
		return nil, refuse(ReadFailed, api.CodeNoSnapshot, "The snapshots in %s cannot be read: %v. Delete that folder to have new ones.", h.path(""), err)
	}
	return h, nil
}

var editing sync.Map // by a history's folder, a *sync.Mutex

// Edit is [Snapshots.Open] for a caller that changes the history. Any other such call waits until done has been called.
func (s Snapshots) Edit(session string) (h *History, done func(), err error) {
	stored, _ := editing.LoadOrStore(filepath.Join(string(s), session), new(sync.Mutex))
	mu := stored.(*sync.Mutex)
	mu.Lock()
	if h, err = s.Open(session); err != nil {
		mu.Unlock()
		return nil, nil, err
	}
	return h, mu.Unlock, nil
}

func (h *History) path(name string) string { return filepath.Join(string(h.all), h.session, name) }

func (h *History) contents() *contents { return &contents{dir: h.path("objects")} }

func (h *History) save() error {
	return writeWhole(h.path("history.json"), func(w io.Writer) error { return json.NewEncoder(w).Encode(h.historyRecord) })
}

// The names of a history's gobs.
const baselineFile = "snapshot"

func changesFile(turn int) string { return "turn-" + strconv.Itoa(turn) }
func sinceFile(turn int) string   { return "since-" + strconv.Itoa(turn) }
func planFile(plan int) string    { return "plan-" + strconv.Itoa(plan) }

func (h *History) store(name string, value any) error {
	return writeWhole(h.path(name), func(w io.Writer) error { return gob.NewEncoder(w).Encode(value) })
}

func (h *History) load(name string, into any) error {
	f, err := os.Open(h.path(name))
	if err != nil {
		return err
	}
	defer f.Close()
	if err := gob.NewDecoder(bufio.NewReader(f)).Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", f.Name(), err)
	}
	return nil
}

func (h *History) changes(name string) (changes []change, err error) {
	err = h.load(name, &changes)
	return changes, err
}

// baseline is empty if there is none that can be read. All files are then read anew.
func (h *History) baseline() *snapshot {
	s := new(snapshot)
	if h.load(baselineFile, s) != nil {
		return new(snapshot)
	}
	return s
}

func (h *History) lastTurn() *keptTurn {
	if len(h.Turns) == 0 {
		return nil
	}
	return h.Turns[len(h.Turns)-1]
}

// turn refuses one that has no snapshot.
func (h *History) turn(number int) (*keptTurn, error) {
	i := slices.IndexFunc(h.Turns, func(t *keptTurn) bool { return t.Number == number })
	switch {
	case i < 0 && len(h.Turns) > 0 && number > 0 && number < h.Turns[0].Number:
		return nil, refuse(ReadFailed, api.CodeNoSnapshot, "Turn %d is no longer kept. The oldest is turn %d.", number, h.Turns[0].Number)
	case i < 0:
		return nil, refuse(ReadFailed, api.CodeNotFound, "The session has no turn %d. `reins turns` lists them.", number)
	case h.Turns[i].NoUndo != "":
		return nil, refuse(ReadFailed, api.CodeNoSnapshot, "Turn %d has no snapshot. %s", number, h.Turns[i].NoUndo)
	case h.Turns[i].EndedAt == nil:
		return nil, refuse(ReadFailed, api.CodeSessionBusy, "Turn %d has not ended: the agent is at work, if only in the background. Wait, or stop the session.", number)
	}
	return h.Turns[i], nil
}

// List returns the turns.
func (h *History) List() api.Turns {
	list := api.Turns{Turns: []api.Turn{}}
	for _, t := range h.Turns {
		list.Turns = append(list.Turns, t.Turn)
	}
	if len(h.Undos) > 0 {
		list.Redo = h.Undos[len(h.Undos)-1].Result.Turns
	}
	return list
}
