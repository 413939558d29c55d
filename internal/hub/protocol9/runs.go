package protocol9

import (
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/protocol9/commands"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// connect is this dialect's [ledger.Links.Connect]. It also returns the
// runs that the host no longer lists, whose last frames may be on their way still.
func connect(l ledger.Links, hostID string, hello []wire.Cursor, settings api.HostSettings) (
	peer ledger.Peer, welcome []wire.Cursor, missing []string, err error,
) {
	listed := map[string]int64{}
	for _, c := range hello {
		listed[c.SessionID] = c.Seq
	}
	err = l.Store.Write(func(tx *store.Tx) error {
		host, err := tx.Host(hostID)
		if err != nil {
			return err
		}
		runs, err := tx.LiveRuns(hostID)
		if err != nil {
			return err
		}
		peer = l.Admit(host)
		host.Plain, host.Online, host.LastSeen, host.Settings = true, true, new(ledger.Now()), settings
		host.Agents, host.Capabilities = []string{claude.Name}, map[string]api.Capabilities{claude.Name: protocol9.Capabilities()}
		host.Generation, host.Policy, host.Sandbox, host.Logins = "", api.HostPolicy{}, nil, nil
		commands.Dialect{}.Configured(host)
		tx.SaveHost(host)
		for _, run := range runs {
			switch seq, known := listed[run.ID]; {
			case !commands.Owns(run) || seq > run.Commands:
				if err := ledger.ApplyAll(tx, run, []agent.Report{ledger.Lost(run)}); err != nil {
					return err
				}
				continue
			case known:
				tx.AckCommands(run, seq)
				tx.SaveRun(run)
			case run.Acked > 0 || run.Received > 0:
				missing = append(missing, run.ID)
			}
			if run.Received > 0 {
				welcome = append(welcome, wire.Cursor{SessionID: run.ID, Seq: run.Received})
			}
		}
		return nil
	})
	return peer, welcome, missing, err
}

// hostRuns changes the runs of one connection's host. Each method is one transaction.
type hostRuns struct {
	store *store.Store
	peer  ledger.Peer
}

// endForgotten ends runs that the host no longer has, unless they have ended by now.
func (h hostRuns) endForgotten(runs []string) error {
	return h.store.Write(func(tx *store.Tx) error {
		err := ledger.CheckCurrent(tx, h.peer)
		for _, id := range runs {
			var run *store.Run
			if err == nil {
				run, err = tx.Run(id)
			}
			if err == nil {
				err = forget(tx, h.peer, run)
			}
		}
		return err
	})
}

// forget hands the next run a prompt that has waited for this connection, which sends a missing run nothing.
func forget(tx *store.Tx, peer ledger.Peer, run *store.Run) error {
	report := forgotten(run)
	f, err := commands.Follower(run)
	if err != nil {
		return err
	}
	if !run.Ended && f.Prompt != "" && f.Epoch == peer.Epoch {
		if p, err := tx.Prompt(f.Prompt); err == nil {
			report.End.Taken = p.Command - 1
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return ledger.ApplyAll(tx, run, []agent.Report{report})
}

// maxReplays is how often a host is asked for one frame. Each time costs all its sessions their link.
const maxReplays = 2

// checkGap looks whether a frame that came too early has come again. It returns the
// seq to ask a replay from, or 0. A run whose gap no replay has filled is ended.
func (h hostRuns) checkGap(dropped wire.Cursor) (expected int64, err error) {
	err = h.store.Write(func(tx *store.Tx) error {
		if err := ledger.CheckCurrent(tx, h.peer); err != nil {
			return err
		}
		run, err := tx.Run(dropped.SessionID)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil || run.Ended || run.Received >= dropped.Seq {
			return err
		}
		f, err := commands.Follower(run)
		if err != nil {
			return err
		}
		if f.GapAt != run.Received+1 {
			f.GapAt, f.Replays = run.Received+1, 0
		}
		f.Replays++
		commands.SetFollower(tx, run, f)
		if f.Replays > maxReplays {
			return ledger.ApplyAll(tx, run, []agent.Report{ledger.Lost(run)})
		}
		expected = f.GapAt
		tx.SaveRun(run)
		return nil
	})
	return expected, err
}

func forgotten(run *store.Run) agent.Report {
	report := ledger.Lost(run)
	report.End.Failure.Message = "The host no longer has this session: it has restarted, or the agent ended while it was offline. " +
		"The log may lack the last of it. " + agent.ResumeAdvice
	return report
}
