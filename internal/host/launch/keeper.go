package launch

import (
	"context"
	"slices"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
)

// Keeper is the keeper of one run, as a host uses it. Package keeper documents the methods, and tests have a fake.
type Keeper interface {
	Start(exe string, spec keeper.Spec) error
	Alive() bool
	Finished() bool
	// Agent returns the zero value if there is none.
	Agent() proc.ID
	// HasStrays says yes if it cannot tell.
	HasStrays() bool
	OpenJournal(at keeper.Cursor) (Journal, error)
	Dial(ctx context.Context) (KeeperConn, error)
	End(ctx context.Context) error
	Reset(ctx context.Context) error
}

// Journal is a [keeper.Reader].
type Journal interface {
	Next() (keeper.Item, bool, error)
	Cursor() keeper.Cursor
	Close() error
}

// KeeperConn is a [keeper.Conn].
type KeeperConn interface {
	Write(id uint64, data []byte) error
	Trim(at keeper.Cursor) error
	Stop() error
	Wait() error
	Close() error
}

// KeeperIn returns the real keeper of a run's folder, whether or not it has been started.
func KeeperIn(dir string) Keeper { return keeperDir(dir) }

type keeperDir string

func (k keeperDir) Start(exe string, spec keeper.Spec) error {
	return keeper.Start(exe, string(k), spec)
}
func (k keeperDir) Alive() bool                     { return keeper.Alive(string(k)) }
func (k keeperDir) Finished() bool                  { return keeper.Finished(string(k)) }
func (k keeperDir) End(ctx context.Context) error   { return keeper.End(ctx, string(k)) }
func (k keeperDir) Reset(ctx context.Context) error { return keeper.Reset(ctx, string(k)) }

func (k keeperDir) Agent() proc.ID {
	id, err := keeper.Agent(string(k))
	if err != nil {
		return proc.ID{}
	}
	return id
}

func (k keeperDir) HasStrays() bool {
	if agent := sandboxes.AgentIn(string(k)); agent.PID != 0 {
		return hasSiblings(agent)
	}
	strays, err := keeper.Strays(string(k))
	return err != nil || strays > 0
}

// hasSiblings finds the strays in a sandbox, which go to the agent's own parent.
func hasSiblings(agent proc.ID) bool {
	self, gone := proc.Find(agent.PID)
	all, err := proc.List()
	return gone != nil || err != nil || slices.ContainsFunc(all, func(p proc.Process) bool { return p.Parent == self.Parent && p.ID != agent })
}

func (k keeperDir) OpenJournal(at keeper.Cursor) (Journal, error) {
	journal, err := keeper.OpenReader(string(k), at)
	if err != nil {
		return nil, err
	}
	return journal, nil
}

func (k keeperDir) Dial(ctx context.Context) (KeeperConn, error) {
	conn, err := keeper.Dial(ctx, string(k))
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// StderrBytes is how much of the end of an agent's stderr is kept to explain its failure.
const StderrBytes = 4 << 10

// TooLarge reports whether a line is not to be parsed. A driver logs such a line as it is, and refuses it if it is a request.
func TooLarge(line keeper.Item) bool { return line.Cut || jsonlimit.Line.Check(line.Data) != nil }
