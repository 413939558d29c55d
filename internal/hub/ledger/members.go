package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/mesh"
)

const (
	maxChannels   = 64
	historyLength = 20
)

// CheckJoin returns j as it is stored, and the ended session that has its name, if one does.
func CheckJoin(db store.Reader, j api.Join) (api.Join, *store.Session, error) {
	j, err := mesh.CheckJoin(j)
	if err != nil {
		return j, nil, problem.New(api.CodeInvalid, "%v.", err)
	}
	holder, err := db.Member(j.Space, j.Name)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return j, nil, nil
	case err == nil && (holder.State != api.StateEnded || holder.Waiting != nil || holder.Retry != nil):
		return j, nil, problem.New(api.CodeNameTaken,
			"Session %s is %s in the space %s. Stop it, or choose another name.", holder.ID, j.Name, j.Space)
	}
	return j, holder, err
}

// membership is a session's place in the mesh: its name, its channels and its children.
type membership struct {
	*rows
	mail mailbox
}

// join makes a new session a member. It inherits nothing from one that had the name.
func (mb membership) join(j api.Join) error {
	j, before, err := CheckJoin(mb.tx.Reader, j)
	if err != nil {
		return err
	}
	if before != nil {
		old, err := Open(mb.tx, before.ID)
		if err != nil {
			return err
		}
		old.quiet = true
		old.log(notice(api.LevelInfo, "mesh_left", "Session "+mb.s.ID+" has taken the name "+j.Name+", so this one is no longer in the mesh."))
		old.member.leave("Another session has taken the name.")
		old.Save()
	}
	mb.s.Mesh, mb.s.Title = &j, cmp.Or(mb.s.Title, j.Name)
	mb.s.Member.Channels = map[string]api.Attention{api.GeneralChannel: api.AttentionNormal}
	mb.tx.SetMember(j, mb.s.ID)
	return nil
}

// leave gives back the member's role work, and makes dead letters of what only it could have had.
func (mb membership) leave(why string) {
	if mb.s.Mesh == nil {
		return
	}
	mb.mail.returnLeases(why)
	for _, urge := range []store.Urge{store.UrgeWake, store.UrgeRide, store.UrgePull} {
		for _, d := range queued(mb.tx, store.Inbox(mb.s.ID, urge), api.MaxWaitingMail+3*window) {
			d.State, d.Reason = api.MailDead, why
			mb.tx.SaveDelivery(d)
		}
	}
	mb.s.Mesh = nil
	mb.tx.RemoveMember(mb.s.ID)
}

// expel takes a revoked host's sessions out of the mesh, as they can never run again.
func expel(tx *store.Tx, host, why string) error {
	members, err := tx.Members("")
	for _, s := range members {
		if s.Host != host {
			continue
		}
		e, err := Open(tx, s.ID)
		if err != nil {
			return err
		}
		e.quiet = true
		e.member.leave(why)
		e.Save()
	}
	return err
}

// MemberOf presents a session that is one.
func MemberOf(s *store.Session) api.Member {
	m := api.Member{
		Join: *s.Mesh, Session: s.ID, Agent: s.Agent, HostName: s.HostName, Presence: api.PresenceIdle, Parent: s.Member.Parent,
		Activity: s.Member.Activity, Attention: cmp.Or(s.Member.Attention, api.AttentionOpen), Channels: map[string]api.Attention{},
	}
	maps.Copy(m.Channels, s.Member.Channels)
	switch {
	case s.State == api.StateEnded || !s.HostOnline:
		m.Presence = api.PresenceOffline
	case s.Status == api.StatusNeedsYou:
		m.Presence = api.PresenceWaiting
	case s.Status == api.StatusWorking || s.Status == api.StatusStarting:
		m.Presence = api.PresenceWorking
	}
	return m
}

// unknown refuses a target with the roster.
func unknown(db store.Reader, space, what string) error {
	members, err := db.Members(space)
	if err != nil {
		return err
	}
	var names []string
	for _, s := range members {
		if m := MemberOf(s); m.Role != "" && !s.Steered { // an agent that is closed to guests may be the reader
			names = append(names, fmt.Sprintf("%s (@%s, %s)", m.Name, m.Role, m.Presence))
		} else {
			names = append(names, fmt.Sprintf("%s (%s)", m.Name, m.Presence))
		}
	}
	roster := cmp.Or(text.Line(strings.Join(names, ", "), 4000), "nobody; `reins run --name NAME` starts a member")
	return problem.New(api.CodeNotFound, "Nobody in the space %s %s. There is: %s.", mesh.Label(space), what, roster)
}

// Arrange carries out a member's request about itself: join, leave, status or attention.
func (l Mesh) Arrange(session string, r mesh.Request) error {
	_, err := changeSession(l.Store, request{target: session}, func(e *Edit) (err error) {
		m := &e.s.Member
		e.quiet = true
		if e.s.Mesh == nil {
			return ErrNoMember
		}
		if r.Op == mesh.OpJoin || r.Op == mesh.OpLeave || r.Channel != "" {
			if r.Channel, err = mesh.Channel(r.Channel, true); err != nil {
				return problem.New(api.CodeInvalid, "%v.", err)
			}
		}
		switch _, joined := m.Channels[r.Channel]; {
		case r.Op == mesh.OpStatus:
			m.Activity = printable(r.Text, 200)
		case r.Op == mesh.OpJoin && !joined:
			return e.member.joinChannel(r.Channel)
		case r.Op == mesh.OpJoin:
		case r.Channel != "" && !joined:
			return problem.New(api.CodeNotFound, "You have not joined #%s.", r.Channel)
		case r.Op == mesh.OpLeave:
			delete(m.Channels, r.Channel)
		case r.Channel != "" && slices.Contains([]api.Attention{api.AttentionNormal, api.AttentionQuiet, api.AttentionMuted}, r.Attention):
			m.Channels[r.Channel] = r.Attention
		case r.Channel == "" && slices.Contains([]api.Attention{api.AttentionOpen, api.AttentionDND, api.AttentionFocus}, r.Attention):
			m.Attention = r.Attention
		default:
			return problem.New(api.CodeInvalid, "The mode is open, dnd or focus; for a channel, normal, quiet or muted.")
		}
		return nil
	})
	return err
}

// ErrNoMember refuses the mesh to a session that is not in it.
var ErrNoMember = problem.New(api.CodeForbidden, "This session is not in the mesh. Its owner starts one that is with --name.")

// joinChannel leaves the channel's last messages for the inbox tool.
func (mb membership) joinChannel(channel string) error {
	m := &mb.s.Member
	if len(m.Channels) >= maxChannels {
		return problem.New(api.CodeTooLarge, "You are in %d channels, which is the limit. Leave one.", maxChannels)
	} else if m.Channels == nil {
		m.Channels = map[string]api.Attention{}
	}
	m.Channels[channel] = api.AttentionNormal
	past, err := mb.tx.Messages(mb.s.Mesh.Space, "#"+channel, false, 1<<62, historyLength)
	for _, message := range slices.Backward(past) {
		if message.From.Session != mb.s.ID && !had(mb.tx, message.ID, mb.s.ID) && mayRead(mb.tx, mb.s, message) {
			enqueue(mb.tx, message, &store.Delivery{
				MailDelivery: api.MailDelivery{Name: mb.s.Mesh.Name, Session: mb.s.ID},
				Urge:         store.UrgePull, History: true,
			})
		}
	}
	return err
}

// had reports whether a message was ever for a session.
func had(tx *store.Tx, message, session string) bool {
	deliveries, err := tx.Deliveries(message)
	tx.Fail(err)
	return slices.ContainsFunc(deliveries, func(d *store.Delivery) bool { return d.Session == session })
}
