package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	wire "github.com/reins/reins/wire/link"
)

// StrandedTime is how long role work waits for a host that is offline, if another holder could take it.
const StrandedTime = time.Minute

// MoveStrandedWork takes role work back from the hosts that have been offline for [StrandedTime].
// Its first holder may have read it all the same, so the next gets it marked as a possible repeat.
func (l Mesh) MoveStrandedWork(now time.Time) error {
	members, err := l.Store.Members("")
	for _, s := range members {
		if s.HostOnline || s.Mesh == nil || s.Mesh.Role == "" || s.State == api.StateEnded {
			continue
		}
		if work, readErr := stranded(l.Store.Reader, s, now); readErr != nil || len(work) == 0 { // mostly, and it saves a write
			err = errors.Join(err, readErr)
			continue
		}
		err = errors.Join(err, l.Store.Write(func(tx *store.Tx) error {
			e, err := Open(tx, s.ID)
			if !e.usable(tx, err) {
				return err
			}
			work, err := stranded(tx.Reader, e.s, now)
			e.mail.lapse(work)
			return err
		}))
	}
	return err
}

// stranded returns the role work of a member that is due to move on.
func stranded(db store.Reader, s *store.Session, now time.Time) ([]*store.Delivery, error) {
	host, err := db.Host(s.Host)
	if err != nil || host.Online || host.LastSeen == nil || now.Sub(*host.LastSeen) < StrandedTime {
		return nil, err
	}
	holders, err := db.Holders(s.Mesh.Space, s.Mesh.Role)
	if err != nil || !slices.ContainsFunc(holders, takesRoleWork) {
		return nil, err
	}
	leased, err := db.Queued(store.Leases(s.Run), everything)
	return slices.DeleteFunc(leased, func(d *store.Delivery) bool { return d.Role == "" || d.Attempts >= api.MaxDeliveries }), err
}

// lapse ends leases without the host's word. When the host is back, it delivers none that it has not already.
func (box mailbox) lapse(work []*store.Delivery) {
	if len(work) == 0 {
		return
	}
	if box.s.Member.Lapsed == nil {
		box.s.Member.Lapsed = map[int64]store.Lapsed{}
	}
	var refs []int64
	for _, d := range work {
		refs, box.s.Member.Lapsed[d.Num] = append(refs, d.Num), store.Lapsed{Message: d.Message, Urge: d.Urge}
		box.giveBack(d, "Its holder's host was offline.", false)
	}
	box.tx.EditCommands(box.run, func(command wire.Payload) {
		if mail, ok := command.(*link.Mail); ok {
			mail.Letters = slices.DeleteFunc(mail.Letters, func(l mesh.Letter) bool { return slices.Contains(refs, l.Ref) })
		}
	})
	box.tx.Command(box.run, &link.Mail{Withdrawn: refs})
	box.Save()
}

// logLateReads logs the work that the agent read while its host was offline, and that has moved on since.
func (box mailbox) logLateReads(verdict agent.Mailed) {
	for _, ref := range verdict.Refs {
		lapsed, ok := box.s.Member.Lapsed[ref]
		delete(box.s.Member.Lapsed, ref)
		if !ok || verdict.Failure != "" {
			continue
		}
		if m, err := box.tx.Message(lapsed.Message); box.found(err) {
			box.logRead(m, lapsed.Urge, true)
		}
	}
}
