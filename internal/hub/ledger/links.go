package ledger

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/dialect"
	"github.com/reins/reins/internal/hub/store"
	wire "github.com/reins/reins/wire/link"
)

// Links admits the connections of hosts, and stores what comes over them.
type Links struct{ Store *store.Store }

// Peer is one connection of a host.
type Peer struct {
	Host  string
	Epoch int64
	Link  string // unlike the epoch, it is no other connection's even if its transaction failed
}

// Admit makes a new connection the host's. The caller saves the host.
func (l Links) Admit(host *store.Host) Peer {
	host.Epoch++
	host.Link, host.Replica = ids.New(), l.Store.Replica
	return Peer{host.ID, host.Epoch, host.Link}
}

// Connect makes a new connection the host's only one that may write, and
// returns the cursors for its welcome: one for each run that carries on.
func (l Links) Connect(hostID, generation string, hello []wire.Cursor) (peer Peer, welcome []wire.Cursor, err error) {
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
		// After either database was replaced, a cursor no longer says which frames the other end has.
		same := host.Epoch == 0 || host.Generation == generation && host.HubGeneration == l.Store.Generation
		for _, run := range runs {
			seq, known := listed[run.ID]
			switch same := same && dialectOfRun(run) == (dialect.Reins{}); {
			case same && known && run.Acked <= seq && seq <= run.Commands:
				tx.AckCommands(run, seq)
				tx.SaveRun(run)
				welcome = append(welcome, wire.Cursor{SessionID: run.ID, Seq: run.Received})
			case same && !known && run.Acked == 0 && run.Received == 0: // its start is still to be sent
			default:
				if err := ApplyAll(tx, run, []agent.Report{Lost(run)}); err != nil {
					return err
				}
			}
		}
		peer = l.Admit(host)
		host.Generation, host.HubGeneration, host.Plain = generation, l.Store.Generation, false
		tx.SaveHost(host)
		return nil
	})
	return peer, welcome, err
}

// Lost returns the report that ends a run with every command in doubt.
func Lost(run *store.Run) agent.Report {
	return agent.Report{End: &agent.End{
		Taken: run.Commands,
		Cause: api.Cause{Kind: "process", Event: "process_failed", Detail: agent.CodeHostLostRun},
		Failure: &api.Failure{
			Code: agent.CodeHostLostRun,
			Message: "The hub and the host no longer agree about this run: a database was replaced or damaged, or lost its last writes. " +
				"The log may have a hole here. " + agent.ResumeAdvice,
		},
	}}
}

// Disconnect marks a host offline, unless it has connected again. Its runs stay as they are: offline is not dead.
func (l Links) Disconnect(peer Peer) error {
	return l.Store.Write(func(tx *store.Tx) error {
		host, err := tx.Host(peer.Host)
		if err == nil && host.Link == peer.Link && host.Online {
			host.Online, host.LastSeen, host.Link = false, new(Now()), ""
			tx.SaveHost(host)
		}
		return err
	})
}
