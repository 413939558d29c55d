package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

const pollEvery = 5 * time.Millisecond

// Tree is a family of processes: its roots, every process whose environment
// holds its marker, and all their descendants. It remembers each member it has
// seen, so one that loses its parent stays a member. The calling process is
// never a member; its children are only if it is named as a root.
//
// A Tree is for one goroutine.
type Tree struct {
	marker string
	known  map[ID]bool
}

// NewTree returns the tree of roots and of the processes marked with the
// environment entry marker ("NAME=value"; empty for none).
func NewTree(marker string, roots ...ID) *Tree {
	t := &Tree{marker: marker, known: map[ID]bool{}}
	for _, id := range roots {
		t.known[id] = true
	}
	return t
}

// Members returns the tree's live processes.
func (t *Tree) Members() ([]ID, error) {
	all, err := List()
	if err != nil {
		return nil, err
	}
	self := os.Getpid()
	children := map[int][]ID{}
	var found []ID
	for _, p := range all {
		if t.known[p.ID] || (p.PID != self && hasEnv(p.PID, t.marker)) {
			found = append(found, p.ID)
		} else if p.PID != self {
			children[p.Parent] = append(children[p.Parent], p.ID)
		}
	}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		t.known[parent] = true
		for _, child := range children[parent.PID] {
			// An older child belonged to an earlier owner of the pid.
			if child.Start >= parent.Start {
				found = append(found, child)
			}
		}
	}
	return slices.DeleteFunc(found, func(id ID) bool { return id.PID == self }), nil
}

// End sends every member SIGTERM, and SIGKILL to those that outlast grace. It
// returns nil once none is left, and otherwise names those that it may not
// signal or that lived when ctx ended.
func (t *Tree) End(ctx context.Context, grace time.Duration) error {
	polite, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	refused := map[ID]error{}
	// One empty listing proves little: it misses a process that was just
	// being forked, and the environment of one that was in exec.
	for empty := 0; ; {
		members, err := t.Members()
		if err != nil {
			return err
		}
		var refusals error
		members = slices.DeleteFunc(members, func(id ID) bool {
			refusals = errors.Join(refusals, refused[id])
			return refused[id] != nil
		})
		if len(members) == 0 {
			empty++
			if empty == 2 {
				return refusals
			}
			time.Sleep(pollEvery)
			continue
		}
		empty = 0
		if ctx.Err() != nil {
			return fmt.Errorf("processes %v are still running: %w", pids(members), context.Cause(ctx))
		}
		sig, patience := syscall.SIGTERM, polite
		if polite.Err() != nil {
			sig, patience = syscall.SIGKILL, ctx
		}
		members = slices.DeleteFunc(members, func(id ID) bool {
			if err := id.Signal(sig); err != nil && !errors.Is(err, ErrGone) {
				refused[id] = err
			}
			return refused[id] != nil
		})
		Await(patience, members...)
	}
}

// Await returns once all of ids are gone or ctx has ended.
func Await(ctx context.Context, ids ...ID) {
	for _, id := range ids {
		for id.Running() {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pollEvery):
			}
		}
	}
}

func pids(ids []ID) []int {
	out := make([]int, len(ids))
	for i, id := range ids {
		out[i] = id.PID
	}
	return out
}
