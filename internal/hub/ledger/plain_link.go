package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// ConnectPlain is [Ledger.Connect] for a host that knows only protocol 9. It also returns the
// runs that the host no longer lists, whose last frames may be on their way still.
func (l Ledger) ConnectPlain(hostID string, hello []wire.Cursor, settings api.HostSettings) (peer Peer, welcome []wire.Cursor, missing []string, err error) {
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
		peer = l.admit(host)
		host.Plain, host.Online, host.LastSeen, host.Settings = true, true, new(now()), settings
		host.Agents, host.Capabilities = []string{claude.Name}, map[string]api.Capabilities{claude.Name: protocol9.Capabilities()}
		host.Generation, host.Policy, host.Roots = "", api.HostPolicy{}, plainRoots(settings)
		tx.SaveHost(host)
		for _, run := range runs {
			switch seq, known := listed[run.ID]; {
			case run.Plain == nil || seq > run.Commands:
				if err := applyAll(tx, run, []agent.Report{lost(run)}); err != nil {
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

func plainRoots(s api.HostSettings) []string {
	return slices.DeleteFunc([]string{s.RepositoryRoot, s.WorkspaceRoot}, func(root string) bool { return root == "" })
}

// Forgotten ends runs that a plain host no longer has, unless they have ended by now.
func (l Ledger) Forgotten(peer Peer, runs []string) error {
	return l.Store.Write(func(tx *store.Tx) error {
		err := current(tx, peer)
		for _, id := range runs {
			var run *store.Run
			if err == nil {
				run, err = tx.Run(id)
			}
			if err == nil {
				err = forget(tx, peer, run)
			}
		}
		return err
	})
}

// forget hands the next run a prompt that has waited for this connection, which sends a missing run nothing.
func forget(tx *store.Tx, peer Peer, run *store.Run) error {
	report := forgotten(run)
	if f := run.Plain; !run.Ended && f.Prompt != "" && f.Epoch == peer.Epoch {
		if p, err := tx.Prompt(f.Prompt); err == nil {
			report.End.Taken = p.Command - 1
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return applyAll(tx, run, []agent.Report{report})
}

// maxReplays is how often a plain host is asked for one frame. Each time costs all its sessions their link.
const maxReplays = 2

// Gap looks whether a frame that came too early has come again. It returns the
// seq to ask a replay from, or 0. A run whose gap no replay has filled is ended.
func (l Ledger) Gap(peer Peer, dropped wire.Cursor) (expected int64, err error) {
	err = l.Store.Write(func(tx *store.Tx) error {
		if err := current(tx, peer); err != nil {
			return err
		}
		run, err := tx.Run(dropped.SessionID)
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil || run.Ended || run.Received >= dropped.Seq {
			return err
		}
		f := run.Plain
		if f.GapAt != run.Received+1 {
			f.GapAt, f.Replays = run.Received+1, 0
		}
		if f.Replays++; f.Replays > maxReplays {
			return applyAll(tx, run, []agent.Report{lost(run)})
		}
		expected = f.GapAt
		tx.SaveRun(run)
		return nil
	})
	return expected, err
}

func forgotten(run *store.Run) agent.Report {
	report := lost(run)
	report.End.Failure.Message = "The host no longer has this session: it has restarted, or the agent ended while it was offline. " +
		"The log may lack the last of it. Resume the session to carry on."
	return report
}

// Arrived is what became of a plain host's frames.
type Arrived struct {
	Acks   []wire.Cursor
	Ended  []string               // runs, like the next
	Resend []string               // whose host has asked for the commands that are left
	Gaps   []wire.Cursor          // frames that were dropped for coming too early
	Deltas map[string][]api.Delta // by session
}

// ReceivePlain is [Ledger.Receive] for a plain host, whose agent's driver runs here.
func (l Ledger) ReceivePlain(peer Peer, frames []wire.Frame) (got Arrived, err error) {
	var keys []string
	byKey := map[string][]wire.Frame{}
	for _, f := range frames {
		if byKey[f.SessionID] == nil && f.SessionID != "" {
			keys = append(keys, f.SessionID)
		}
		byKey[f.SessionID] = append(byKey[f.SessionID], f)
	}
	got.Deltas = map[string][]api.Delta{}
	err = l.Store.Write(func(tx *store.Tx) error {
		err := current(tx, peer)
		for _, key := range keys {
			if err == nil {
				err = got.take(tx, peer.Host, byKey[key])
			}
		}
		return err
	})
	return got, err
}

// take stores the frames of one key.
func (got *Arrived) take(tx *store.Tx, host string, frames []wire.Frame) error {
	last := frames[len(frames)-1]
	run, err := tx.Run(last.SessionID)
	switch {
	case err == nil && run.Host != host:
		return notItsRun(last.SessionID)
	case errors.Is(err, store.ErrNotFound) || err == nil && (run.Ended || run.Plain == nil):
		// A plain host cannot be told to give a session up, and would replay it for ever.
		got.Acks = append(got.Acks, wire.Cursor{SessionID: last.SessionID, Seq: last.Seq})
		return nil
	case err != nil:
		return err
	}
	var bodies []json.RawMessage
	for _, f := range frames {
		if f.Seq > run.Received+1 {
			got.Gaps = append(got.Gaps, wire.Cursor{SessionID: run.ID, Seq: f.Seq})
		} else if f.Seq > run.Received {
			switch run.Received = f.Seq; p := f.Payload.(type) {
			case *wire.SessionUpdate:
				bodies = append(bodies, p.Body)
			case *wire.SessionDelta:
				bodies = append(bodies, p.Body)
			}
		}
	}
	out := agent.Output{Now: now()}
	refusal, err := run.Plain.Take(bodies, &out)
	if err != nil {
		return fmt.Errorf("run %s: %w", run.ID, err)
	}
	if refusal != nil {
		got.refused(tx, run, refusal, &out)
	}
	for _, report := range out.Reports {
		if report.End != nil {
			report.End.Taken = run.Commands
		}
	}
	keepBlobs(tx, run.Session, &out)
	if err := applyAll(tx, run, out.Reports); err != nil {
		return err
	}
	if got.Deltas[run.Session] = out.Deltas; run.Received > 0 {
		got.Acks = append(got.Acks, wire.Cursor{SessionID: run.ID, Seq: run.Received})
	}
	if run.Ended {
		got.Ended = append(got.Ended, run.ID)
	}
	return nil
}

// refused takes a host's word that its lane stands still. It is never sent a start or a prompt twice.
func (got *Arrived) refused(tx *store.Tx, run *store.Run, body *protocol9.Body, out *agent.Output) {
	switch expected := protocol9.Value(body.Expected); {
	case body.Refusal.Reason != wire.SeqGap:
		out.Notice(api.LevelError, "command_refused", text.Line("The host refused a command ("+string(body.Refusal.Reason)+"): "+body.Refusal.Detail, 2000))
	case expected <= run.Acked || expected == 1 && run.Plain.Started:
		out.Report(forgotten(run))
	default:
		tx.AckCommands(run, expected-1)
		got.Resend = append(got.Resend, run.ID)
	}
}

// keepBlobs stores the big bodies of events that the hub has made itself.
func keepBlobs(tx *store.Tx, session string, out *agent.Output) {
	for id, data := range out.Blobs {
		tx.PutBlob(id, data, cmp.Or(ImageType(data), MediaText))
		tx.UseBlob(session, id)
	}
}
