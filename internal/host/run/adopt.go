package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/link"
)

// unreadable takes the place of a checkpoint that cannot be read. Its cursor is past any
// command, so the hub ends the run by name, and never takes it for one that has yet to start.
func unreadable() *Checkpoint {
	return &Checkpoint{Session: "unknown", Cursors: Cursors{Received: 1 << 52, Sent: 1}, Lifecycle: Lifecycle{phaseMarks: phaseMarks{MarkEnded: true}}}
}

// Adopt takes up the runs of the host before.
func (g *Registry) Adopt() error {
	stored := map[string][]byte{}
	if err := g.env.DB.EachRun(func(id string, checkpoint []byte) { stored[id] = checkpoint }); err != nil {
		return fmt.Errorf("load runs: %w", err)
	}
	for id, data := range stored {
		cp, kind, err := g.readCheckpoint(data)
		if err != nil {
			g.env.Log.Error("a run's checkpoint cannot be read, so the run is ended", "run", id, "error", err)
			if cp, kind, err = g.writeOff(id); err != nil {
				return fmt.Errorf("load runs: %w", err)
			}
		}
		if ids.Valid(id) { // it names a folder
			g.register(id, cp, kind)
		}
	}
	// A folder with no row is from a crash while cleaning up, or from a database that was lost.
	for _, id := range launch.RunIDs(g.env.Home) {
		if g.Get(id) == nil {
			g.RemoveUnlessAdded(id)
		}
	}
	for _, r := range g.All() {
		g.workers.Go(func() { r.supervise(g.life) })
	}
	return nil
}

// RemoveUnlessAdded removes a folder that has no run. If a terminal has it, that is once the terminal has gone without becoming one.
func (g *Registry) RemoveUnlessAdded(id string) {
	dir := g.env.Home.RunDir(id)
	if !launch.UnderTerminal(dir) {
		g.workers.Go(func() { g.env.Launcher.Remove(g.life, id) })
		return
	}
	g.workers.Go(func() {
		for tick := time.Tick(time.Second); g.Get(id) == nil; {
			if !launch.UnderTerminal(dir) && g.Get(id) == nil {
				g.env.Launcher.Remove(g.life, id)
				return
			}
			select {
			case <-g.life.Done():
				return
			case <-tick:
			}
		}
	})
}

func (g *Registry) readCheckpoint(data []byte) (*Checkpoint, Kind, error) {
	cp := new(Checkpoint)
	if err := json.Unmarshal(data, cp); err != nil {
		return nil, Kind{}, err
	} else if cp.Session == "" {
		return nil, Kind{}, errors.New("it names no session")
	}
	kind, err := g.env.KindOf(cp)
	return cp, kind, err
}

// writeOff ends the agent of a run whose checkpoint cannot be read. It does so now, as the hub may be away.
func (g *Registry) writeOff(id string) (*Checkpoint, Kind, error) {
	if ids.Valid(id) {
		g.env.Launcher.Remove(g.life, id)
	}
	data, err := json.Marshal(unreadable())
	if err == nil {
		err = g.env.DB.Commit(hostdb.Commit{Run: id, Checkpoint: data})
	}
	if err != nil {
		return nil, Kind{}, err
	}
	return g.readCheckpoint(data)
}

// Drain gives the hub some time to hear of the runs that have just ended, as after `reins down`.
func (g *Registry) Drain(patience time.Duration) {
	timeout := time.After(patience)
	for _, r := range g.All() {
		if g.Link() == nil || r.Keeper.Alive() || r.TerminalProcess.Running() || r.staysParked() {
			continue
		}
		link.Signal(r.poke) // one that was parked has no keeper to tell it
		select {
		case <-r.gone:
		case <-timeout:
			return
		}
	}
}
