package protocol9

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/protocol9/commands"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// arrived is what became of some frames.
type arrived struct {
	hostlink.Stored
	gaps []wire.Cursor // frames that were dropped for coming too early
}

// receive is this dialect's [ledger.Links.Receive]. The agent's driver runs here.
func (h hostRuns) receive(frames []wire.Frame) (got arrived, err error) {
	var keys []string
	byKey := map[string][]wire.Frame{}
	for _, f := range frames {
		if byKey[f.SessionID] == nil && f.SessionID != "" {
			keys = append(keys, f.SessionID)
		}
		byKey[f.SessionID] = append(byKey[f.SessionID], f)
	}
	got.Deltas = map[string][]api.Delta{}
	err = h.store.Write(func(tx *store.Tx) error {
		err := ledger.CheckCurrent(tx, h.peer)
		for _, key := range keys {
			if err == nil {
				err = got.take(tx, h.peer.Host, byKey[key])
			}
		}
		return err
	})
	return got, err
}

// take stores the frames of one key.
func (got *arrived) take(tx *store.Tx, host string, frames []wire.Frame) error {
	last := frames[len(frames)-1]
	run, err := tx.Run(last.SessionID)
	switch {
	case err == nil && run.Host != host:
		return ledger.NotItsRun(last.SessionID)
	case errors.Is(err, store.ErrNotFound) || err == nil && (run.Ended || !commands.Owns(run)):
		// The host cannot be told to give a session up, and would replay it for ever.
		got.Acks = append(got.Acks, wire.Cursor{SessionID: last.SessionID, Seq: last.Seq})
		return nil
	case err != nil:
		return err
	}
	var bodies []json.RawMessage
	for _, f := range frames {
		if f.Seq > run.Received+1 {
			got.gaps = append(got.gaps, wire.Cursor{SessionID: run.ID, Seq: f.Seq})
		} else if f.Seq > run.Received {
			run.Received = f.Seq
			switch p := f.Payload.(type) {
			case *wire.SessionUpdate:
				bodies = append(bodies, p.Body)
			case *wire.SessionDelta:
				bodies = append(bodies, p.Body)
			}
		}
	}
	out := agent.Output{Now: ledger.Now()}
	f, err := commands.Follower(run)
	if err != nil {
		return err
	}
	refusal, err := f.Take(bodies, &out)
	if err != nil {
		return fmt.Errorf("run %s: %w", run.ID, err)
	}
	commands.SetFollower(tx, run, f)
	if refusal != nil {
		got.refused(tx, run, f.Started, refusal, &out)
	}
	for _, report := range out.Reports {
		if report.End != nil {
			report.End.Taken = run.Commands
		}
	}
	keepBlobs(tx, run.Session, &out)
	if err := ledger.ApplyAll(tx, run, out.Reports); err != nil {
		return err
	}
	got.Deltas[run.Session] = out.Deltas
	if run.Received > 0 {
		got.Acks = append(got.Acks, wire.Cursor{SessionID: run.ID, Seq: run.Received})
	}
	if run.Ended {
		got.Ended = append(got.Ended, run.ID)
	}
	return nil
}

// refused takes a host's word that its lane stands still. It is never sent a start or a prompt twice.
func (got *arrived) refused(tx *store.Tx, run *store.Run, started bool, body *protocol9.Body, out *agent.Output) {
	switch expected := protocol9.Value(body.Expected); {
	case body.Refusal.Reason != wire.SeqGap:
		out.Notice(api.LevelError, "command_refused",
			text.Line("The host refused a command ("+string(body.Refusal.Reason)+"): "+body.Refusal.Detail, 2000))
	case expected <= run.Acked || expected == 1 && started:
		out.Report(forgotten(run))
	default:
		tx.AckCommands(run, expected-1)
		got.Resend = append(got.Resend, run.ID)
	}
}

// keepBlobs stores the big bodies of events that the hub has made itself.
func keepBlobs(tx *store.Tx, session string, out *agent.Output) {
	for id, data := range out.Blobs {
		tx.PutBlob(id, data, cmp.Or(imageType(data), ledger.MediaText))
		tx.UseBlob(session, id)
	}
}

// imageType returns the type of a picture that is safe to show, or "".
func imageType(data []byte) string {
	if sniffed := http.DetectContentType(data); slices.Contains(ledger.Images, sniffed) {
		return sniffed
	}
	return ""
}
