package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/mesh"
)

// The limits on agents that keep each other busy, unless the settings have others.
const (
	defaultHops  = 24
	defaultWakes = 60 // by one agent, in an hour
)

// Mesh passes messages between agents, and starts and stops their children.
type Mesh struct {
	Store       *store.Store
	Hops, Wakes int // 0 is the default
}

// Tell sends a person's message, and returns its id.
func (l Mesh) Tell(c Caller, req api.NewMessage) (string, error) {
	return write(l.Store, request{c, "tell", "", req, true}, func(tx *store.Tx) (string, error) {
		message := api.Message{Space: mesh.Space(req.Space), From: api.Sender{Name: c.Token.User}, To: req.To, Text: req.Text}
		return post(tx, &store.Message{Message: message, Steered: c.IsGuest()}, nil)
	})
}

// agentCaller is how a member appears in the log and the audit. No user's name has brackets.
func agentCaller(s *store.Session, key string) Caller {
	return Caller{Token: api.Token{User: "[agent]", Name: s.Mesh.Name}, Key: s.ID + key}
}

// Send sends a member's message, and returns its id.
func (l Mesh) Send(from *store.Session, r mesh.Request) (string, error) {
	return write(l.Store, request{Caller: agentCaller(from, r.Key), operation: "send", body: r}, func(tx *store.Tx) (string, error) {
		e, err := Open(tx, from.ID)
		if err != nil {
			return "", err
		}
		id, err := l.send(e, r.To, r.Text)
		e.Save()
		return id, err
	})
}

func (l Mesh) send(e *Edit, to, text string) (string, error) {
	self, m := e.s.Mesh, &e.s.Member
	if self == nil {
		return "", ErrNoMember
	} else if !m.Sent.Add(e.now, time.Minute, api.MessagesPerMinute) {
		return "", problem.New(api.CodeRateLimited,
			"You have sent %d messages in a minute, which is the limit. Put more in one.", api.MessagesPerMinute)
	}
	message := api.Message{
		Space: self.Space, From: api.Sender{Name: self.Name, Role: self.Role, Session: e.s.ID}, To: to, Text: text,
		Hop: m.Hop + 1,
	}
	var why string
	if hops, wakes := cmp.Or(l.Hops, defaultHops), cmp.Or(l.Wakes, defaultWakes); message.Hop > hops {
		message.Held, why = "hop_limit", fmt.Sprintf("Agents have passed %d messages in a row with no word from a person", hops)
	} else if !m.Wakes.Add(e.now, time.Hour, wakes) {
		message.Held, why = "wake_budget", fmt.Sprintf("The limit on one agent's messages in an hour, %d, is reached", wakes)
	}
	told := m.Told
	m.Told = why != ""
	if m.Told && !told {
		e.s.Unread = true
		why += ", so the messages of " + self.Name + " wake nobody now. Send it a prompt to let it go on."
		e.log(notice(api.LevelWarning, message.Held, why))
		e.alert(api.AlertFailed, why, "")
	}
	return post(e.tx, &store.Message{Message: message, Steered: e.s.Steered}, e.s)
}

// post stores a message with its deliveries. Its sender never gets it.
func post(tx *store.Tx, m *store.Message, sender *store.Session) (string, error) {
	switch {
	case len(m.Text) > api.MaxMessageBytes:
		return "", problem.New(api.CodeTooLarge,
			"The message has %d bytes, and the limit is %d. Put the text in a file and name that.", len(m.Text), api.MaxMessageBytes)
	case strings.TrimSpace(m.Text) == "":
		return "", problem.New(api.CodeInvalid, "The message is empty.")
	}
	m.ID, m.At, m.To = ids.New(), Now(), mesh.Tidy(m.To)
	deliveries, err := address(tx, m, sender)
	if err != nil {
		return "", err
	}
	tx.AddMessage(m)
	for _, d := range deliveries {
		if m.Held != "" && d.Urge == store.UrgeWake {
			d.Urge = store.UrgeRide
		}
		enqueue(tx, m, d)
		if d.State == api.MailDead && !strings.HasPrefix(m.To, "#") {
			return "", problem.New(api.CodeInboxFull, "%d messages wait for %s already, which is the limit.", api.MaxWaitingMail, m.To)
		}
	}
	return m.ID, nil
}

func address(tx *store.Tx, m *store.Message, sender *store.Session) ([]*store.Delivery, error) {
	if strings.HasPrefix(m.To, "#") {
		return addressChannel(tx, m, sender)
	}
	if role, ok := strings.CutPrefix(m.To, "@"); ok {
		holders, err := tx.Holders(m.Space, role)
		holders = slices.DeleteFunc(holders, func(s *store.Session) bool { return s.ID == m.From.Session })
		switch {
		case err != nil:
		case role == "" || len(holders) == 0:
			err = unknown(tx.Reader, m.Space, "but the sender has the role "+mesh.Label(m.To))
		case !slices.ContainsFunc(holders, func(s *store.Session) bool { return mayRead(tx, s, m) }):
			err = refuses(tx.Reader, holders[0], m)
		}
		return []*store.Delivery{{Role: role, Urge: store.UrgeWake}}, err
	}
	to, err := tx.Member(m.Space, m.To)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, unknown(tx.Reader, m.Space, "is called "+mesh.Label(m.To))
	case err != nil:
		return nil, err
	case to.ID == m.From.Session:
		return nil, problem.New(api.CodeInvalid, "%s is you.", m.To)
	}
	return []*store.Delivery{{MailDelivery: api.MailDelivery{Name: m.To, Session: to.ID}, Urge: store.UrgeWake}}, refuses(tx.Reader, to, m)
}

// hears returns how a member attends to a channel: by the channel's own name, or else by a pattern. It is empty if not at all.
func hears(s *store.Session, channel string) api.Attention {
	for _, joined := range append([]string{channel}, slices.Sorted(maps.Keys(s.Member.Channels))...) {
		if mode := s.Member.Channels[joined]; mode != "" && mesh.Covers(joined, channel) {
			return mode
		}
	}
	return ""
}

func addressChannel(tx *store.Tx, m *store.Message, sender *store.Session) (deliveries []*store.Delivery, err error) {
	channel, err := mesh.Channel(m.To, false)
	if err != nil {
		return nil, problem.New(api.CodeInvalid, "%v.", err)
	} else if sender != nil && hears(sender, channel) == "" {
		return nil, problem.New(api.CodeForbidden, "Join %s before you post in it.", m.To)
	}
	members, err := tx.Members(m.Space)
	if err == nil && len(members) == 0 {
		err = unknown(tx.Reader, m.Space, "could read "+m.To)
	}
	mentioned := mesh.Mentions(m.Text)
	for _, s := range members {
		d := &store.Delivery{
			MailDelivery: api.MailDelivery{Name: s.Mesh.Name, Session: s.ID}, Urge: store.UrgeWake,
			Mention: mentioned[s.Mesh.Name],
		}
		switch mode := hears(s, channel); {
		case s.ID == m.From.Session || mode == "" || mode == api.AttentionMuted || !mayRead(tx, s, m):
			continue
		case d.Mention:
		case mode == api.AttentionQuiet || s.Member.Attention == api.AttentionFocus || s.State == api.StateEnded: // old chatter starts no turn
			d.Urge = store.UrgePull
		case s.Member.Attention == api.AttentionDND:
			d.Urge = store.UrgeRide
		}
		deliveries = append(deliveries, d)
	}
	return deliveries, err
}

// WithDeliveries presents a message.
func WithDeliveries(db store.Reader, m *store.Message) (api.Message, error) {
	deliveries, err := db.Deliveries(m.ID)
	for _, d := range deliveries {
		m.Deliveries = append(m.Deliveries, d.MailDelivery)
	}
	return m.Message, err
}

// Reread returns a whole message that was for a member. It settles nothing.
func (l Mesh) Reread(session, id string) (mesh.Letter, error) {
	deliveries, err := l.Store.Deliveries(id)
	if err != nil {
		return mesh.Letter{}, err
	}
	i := slices.IndexFunc(deliveries, func(d *store.Delivery) bool { return d.Session == session })
	if i < 0 {
		return mesh.Letter{}, problem.New(api.CodeNotFound, "You have had no message with the id %s.", mesh.Label(id))
	}
	m, err := l.Store.Message(id)
	if err != nil {
		return mesh.Letter{}, err
	}
	member, err := l.Store.Session(session)
	if err == nil {
		err = refuses(l.Store.Reader, member, m)
	}
	if err != nil {
		return mesh.Letter{}, err
	}
	return letterOf(m, deliveries[i]), nil
}
