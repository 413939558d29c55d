package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
)

// window is how many of a member's own messages, of each urge, its run may hold. Of role work it holds one, so that work spreads.
//
// A lease ends with the host's word or with the run, as a host that is only offline may have
// delivered the message already. Only that of role work can also lapse: see [Mesh.MoveStrandedWork].
const window = 16

func queued(tx *store.Tx, q store.Queue, limit int) []*store.Delivery {
	deliveries, err := tx.Queued(q, limit)
	tx.Fail(err)
	return deliveries
}

// mailbox leases the mesh's messages to a member's run, and settles them.
type mailbox struct{ *rows }

// leases returns all that the run holds.
func (box mailbox) leases() []*store.Delivery {
	return queued(box.tx, store.Leases(box.run.ID), everything)
}

// enqueue stores a new delivery, as a dead letter if its queue is full.
func enqueue(tx *store.Tx, m *store.Message, d *store.Delivery) {
	d.Message, d.Space, d.State = m.ID, m.Space, api.MailQueued
	waiting, err := tx.QueueLength(d.Queue())
	tx.Fail(err)
	if waiting >= api.MaxWaitingMail {
		d.State, d.Reason = api.MailDead, "The inbox was full."
	}
	tx.SaveDelivery(d)
	offer(tx, d)
}

// offer has a delivery's queue looked at once the transaction's other changes are stored, as that changes other sessions.
func offer(tx *store.Tx, d *store.Delivery) {
	if d.Role != "" {
		offerRole(tx, d.Space, d.Role)
	} else {
		offerInbox(tx, d.Session)
	}
}

func offerInbox(tx *store.Tx, session string) {
	tx.Last("inbox/"+session, func() {
		if e, err := Open(tx, session); !errors.Is(err, store.ErrNotFound) && e.usable(tx, err) {
			e.mail.fill(store.UrgeWake, store.UrgeRide)
		}
	})
}

// usable reports whether an edit that was opened with this error is of a member that can take a lease.
func (e *Edit) usable(tx *store.Tx, err error) bool {
	tx.Fail(err)
	return err == nil && e.s.Mesh != nil && e.live()
}

// scheduleDelivery has the session's inbox and its role's queue looked at, at the end of the transaction.
func (box mailbox) scheduleDelivery() {
	if j := box.s.Mesh; j != nil {
		offerInbox(box.tx, box.s.ID)
		if j.Role != "" {
			offerRole(box.tx, j.Space, j.Role)
		}
	}
}

// fill leases the member's own messages, as far as there is room.
func (box mailbox) fill(urges ...store.Urge) {
	room := map[store.Urge]int{store.UrgeWake: window, store.UrgeRide: window, store.UrgePull: window}
	for _, d := range box.leases() {
		if d.Role == "" {
			room[d.Urge]--
		}
	}
	var next []*store.Delivery
	for _, urge := range urges {
		next = append(next, queued(box.tx, store.Inbox(box.s.ID, urge), max(0, room[urge]))...)
	}
	slices.SortFunc(next, func(a, b *store.Delivery) int { return cmp.Compare(a.Num, b.Num) })
	box.lease(next...)
}

// offerRole gives waiting work to the holders that have none, idle ones first, and of those whoever has rested longest.
// Work that wakes nobody may lie for long, so it has a queue of its own.
func offerRole(tx *store.Tx, space, role string) {
	offerWork(tx, space, role, store.UrgeWake)
	offerWork(tx, space, role, store.UrgeRide)
}

func offerWork(tx *store.Tx, space, role string, urge store.Urge) {
	queue := store.RoleQueue(space, role, urge)
	tx.Last(string(queue), func() {
		if len(queued(tx, queue, 1)) == 0 {
			return
		}
		holders, err := tx.Holders(space, role)
		tx.Fail(err)
		rank := map[api.Presence]int{api.PresenceIdle: 0, api.PresenceWorking: 1, api.PresenceWaiting: 2}
		holders = slices.DeleteFunc(holders, func(s *store.Session) bool { return !takesRoleWork(s) })
		slices.SortStableFunc(holders, func(a, b *store.Session) int {
			return cmp.Or(cmp.Compare(rank[MemberOf(a).Presence], rank[MemberOf(b).Presence]), a.UpdatedAt.Compare(b.UpdatedAt))
		})
		for _, s := range holders {
			if e, err := Open(tx, s.ID); e.usable(tx, err) {
				e.mail.takeRoleWork(queue, urge)
			}
		}
	})
}

func takesRoleWork(holder *store.Session) bool {
	return MemberOf(holder).Presence != api.PresenceOffline && !holder.Member.Shut
}

func (box mailbox) takeRoleWork(queue store.Queue, urge store.Urge) {
	held := box.leases()
	if slices.ContainsFunc(held, func(h *store.Delivery) bool { return h.Role != "" && h.Urge == urge }) {
		return
	}
	for _, depth := range []int{1, everything} { // the first will do, unless it is the holder's own, or not for it to read
		for _, d := range queued(box.tx, queue, depth) {
			if m, err := box.tx.Message(d.Message); box.found(err) && m.From.Session != box.s.ID && mayRead(box.tx, box.s, m) {
				box.lease(d)
				return
			}
		}
	}
}

func (box mailbox) lease(deliveries ...*store.Delivery) {
	var mail link.Mail
	for _, d := range deliveries {
		m, err := box.tx.Message(d.Message)
		if !box.found(err) {
			continue
		}
		if !mayRead(box.tx, box.s, m) { // it has left its sandbox, or its host has become guarded, since the message was sent
			d.State, d.Reason = api.MailDead, "Only an admin's words may reach this member, as it is not sandboxed."
			box.tx.SaveDelivery(d)
			offer(box.tx, d)
			continue
		}
		box.s.Steered = box.s.Steered || m.Steered
		d.State, d.Run, d.Session, d.Name = api.MailLeased, box.run.ID, box.s.ID, box.s.Mesh.Name
		d.Attempts++
		delete(box.s.Member.Lapsed, d.Num)
		box.tx.SaveDelivery(d)
		letter := letterOf(m, d)
		letter.Shorten()
		if letter.Wakes {
			box.s.Member.Coming++
		}
		mail.Letters = append(mail.Letters, letter)
	}
	if len(mail.Letters) > 0 {
		box.tx.Command(box.run, &mail)
		box.Save()
	}
}

func letterOf(m *store.Message, d *store.Delivery) mesh.Letter {
	return mesh.Letter{
		Ref: d.Num, ID: m.ID, From: m.From, To: m.To, Text: m.Text,
		Wakes: d.Urge == store.UrgeWake, Mention: d.Mention, History: d.History, Repeat: d.Attempts > 1,
	}
}

// Pull leases what waits for a member's inbox tool, and returns the command by which its host has all.
func (l Mesh) Pull(session string) (after int64, err error) {
	err = l.Store.Write(func(tx *store.Tx) error {
		e, err := Open(tx, session)
		if e.usable(tx, err) {
			e.mail.fill(store.UrgePull)
			after = e.run.Commands
		}
		return err
	})
	return after, err
}

// settle takes a host's word on some messages. It can settle only what its run holds.
func (box mailbox) settle(verdict agent.Mailed) {
	box.s.Member.Shut = verdict.Final || box.s.Member.Shut && verdict.Failure != ""
	for _, d := range box.leases() {
		if !slices.Contains(verdict.Refs, d.Num) {
			continue
		}
		if verdict.Failure != "" {
			box.giveBack(d, printable(verdict.Failure, 300), verdict.Final)
			continue
		}
		m, err := box.tx.Message(d.Message)
		if !box.found(err) {
			continue
		}
		box.unlease(d, api.MailDelivered, "")
		box.logRead(m, d.Urge, d.Attempts > 1)
	}
	box.logLateReads(verdict)
	box.scheduleDelivery()
}

// logRead logs a message that the agent has got.
func (box mailbox) logRead(m *store.Message, urge store.Urge, repeat bool) {
	if urge == store.UrgeWake && m.From.Session == "" {
		box.heardPerson()
	} else if urge == store.UrgeWake {
		box.s.Member.Hop = m.Hop
	}
	said := m.Text
	m.Text, m.Repeat = "", repeat
	box.log(api.Event{Kind: api.EventPeer, Text: said, Message: &m.Message})
}

func (box mailbox) unlease(d *store.Delivery, state api.MailState, reason string) {
	d.State, d.Reason = state, reason
	if d.Urge == store.UrgeWake {
		box.s.Member.Coming--
	}
	if state == api.MailQueued && d.Role != "" {
		d.Name, d.Session = "", ""
	}
	box.tx.SaveDelivery(d)
}

// giveBack returns a message to its queue, or past the cap makes it a dead letter and tells the owner.
func (box mailbox) giveBack(d *store.Delivery, why string, final bool) {
	if d.Attempts < api.MaxDeliveries && (!final || d.Role != "") {
		box.unlease(d, api.MailQueued, why)
		offer(box.tx, d)
		return
	}
	box.unlease(d, api.MailDead, why)
	why = fmt.Sprintf("The message %s could not be delivered, and will not be tried again. %s", d.Message, why)
	box.log(notice(api.LevelWarning, "dead_letter", why))
	box.alert(api.AlertFailed, why, "")
	box.s.Unread = true
}

// returnLeases is for a run that will deliver nothing more.
func (box mailbox) returnLeases(why string) {
	box.s.Member.Lapsed = nil
	if box.s.Mesh != nil {
		for _, d := range box.leases() {
			box.giveBack(d, why, false)
		}
	}
}

// mailHost offers role work to the members on a host that has come back.
func mailHost(tx *store.Tx, host string) error {
	members, err := tx.Members("")
	for _, s := range members {
		if s.Host == host && s.Mesh.Role != "" {
			offerRole(tx, s.Mesh.Space, s.Mesh.Role)
		}
	}
	return err
}

// heardPerson lets a member's messages wake others again, and lets it take role work.
func (box mailbox) heardPerson() {
	m := &box.s.Member
	if m.Shut {
		box.scheduleDelivery()
	}
	m.Hop, m.Told, m.Shut, m.Wakes = 0, false, false, store.Tally{}
}
