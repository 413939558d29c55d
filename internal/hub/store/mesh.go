package store

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Membership is what a member's session holds besides its [api.Join].
type Membership struct {
	Activity  string                   `json:"activity,omitempty"`
	Attention api.Attention            `json:"attention,omitempty"`
	Channels  map[string]api.Attention `json:"channels,omitempty"`

	Parent   string   `json:"parent,omitempty"`
	Depth    int      `json:"depth,omitempty"`
	Children []string `json:"children,omitempty"`

	Coming int  `json:"coming,omitempty"` // leased messages that will wake it
	Hop    int  `json:"hop,omitempty"`    // of what it was told last
	Told   bool `json:"told,omitempty"`   // its owner knows that its messages are held
	Shut   bool `json:"shut,omitempty"`   // it could not be woken, so it gets no role work until it has a turn or a new run

	Lapsed map[int64]Lapsed `json:"lapsed,omitempty"` // by delivery

	Sent  Tally `json:"sent,omitzero"`
	Wakes Tally `json:"wakes,omitzero"`
}

// Lapsed is role work that was taken from a member whose host was offline. Its agent may have read it.
type Lapsed struct {
	Message string `json:"message"`
	Urge    Urge   `json:"urge"`
}

// Tally counts within a window of time.
type Tally struct {
	Since time.Time `json:"since"`
	Count int       `json:"count"`
}

// Add counts one more, and reports whether that is within the limit.
func (t *Tally) Add(now time.Time, window time.Duration, limit int) bool {
	if now.Sub(t.Since) >= window {
		*t = Tally{Since: now}
	}
	t.Count++
	return t.Count <= limit
}

const selectMembers = selectSessions + `JOIN members m ON m.session = s.id `

// Members returns the sessions of a space, or with "" of all, by space and name.
func (r Reader) Members(space string) ([]*Session, error) {
	return sqldb.All(r.sql, scanSession, selectMembers+`WHERE $1 IN (m.space, '') ORDER BY m.space, m.name`, space)
}

// Member returns the session that has a name.
func (r Reader) Member(space, name string) (*Session, error) {
	return one(sqldb.All(r.sql, scanSession, selectMembers+`WHERE m.space = $1 AND m.name = $2`, space, name))
}

// Holders returns the sessions that have a role.
func (r Reader) Holders(space, role string) ([]*Session, error) {
	return sqldb.All(r.sql, scanSession, selectMembers+`WHERE m.space = $1 AND m.role = $2 ORDER BY m.name`, space, role)
}

// SetMember gives a name to a session, in place of any that had it.
func (tx *Tx) SetMember(j api.Join, session string) {
	tx.tx.Exec(`INSERT INTO members VALUES ($1, $2, $3, $4) ON CONFLICT (space, name) DO UPDATE SET role = $3, session = $4`, j.Space,
		j.Name, j.Role, session)
}

// RemoveMember frees a session's name.
func (tx *Tx) RemoveMember(session string) {
	tx.tx.Exec(`DELETE FROM members WHERE session = $1`, session)
}

// Message is one without its deliveries.
type Message struct {
	api.Message
	Num     int64 `json:"num"`
	Steered bool  `json:"steered,omitempty"` // it is from a person who is no admin, or a member that one has steered
}

// AddMessage stores a new one and numbers it.
func (tx *Tx) AddMessage(m *Message) {
	m.Num = tx.nextRev()
	tx.tx.Exec(`INSERT INTO messages VALUES ($1, $2, $3, $4, FALSE, $5)`, m.ID, m.Num, m.Space, m.To, tx.encode(m))
}

// Message returns one by its whole id.
func (r Reader) Message(id string) (*Message, error) {
	return one(sqldb.All(r.sql, scanDoc[Message], `SELECT doc FROM messages WHERE id = $1`, id))
}

// Messages returns a space's from before a num, newest first: for a target unless that is empty, or those with a dead letter.
func (r Reader) Messages(space, target string, dead bool, before int64, limit int) ([]*Message, error) {
	where, args := "", []any{space, before, limit}
	if target != "" {
		where, args = ` AND target = $4`, append(args, target)
	}
	if dead {
		where += ` AND dead = TRUE`
	}
	return sqldb.All(r.sql, scanDoc[Message], `SELECT doc FROM messages WHERE space = $1 AND num < $2`+where+` ORDER BY num DESC LIMIT $3`,
		args...)
}

// Urge says what a delivery may do to get a member's attention.
type Urge string

// The urges.
const (
	UrgeWake Urge = "wake"
	UrgeRide Urge = "ride" // it comes with a turn that runs anyway
	UrgePull Urge = "pull" // it waits for the inbox tool
)

// Delivery is a message's way to one member, or to any one with a role.
type Delivery struct {
	api.MailDelivery
	Num     int64  `json:"num"`
	Message string `json:"message"`
	Space   string `json:"space"`
	Role    string `json:"role,omitempty"`
	Urge    Urge   `json:"urge"`
	Mention bool   `json:"mention,omitempty"`
	History bool   `json:"history,omitempty"`
	Run     string `json:"run,omitempty"` // that has the lease, or had the last
}

// Queue is a line of deliveries.
type Queue string

// Inbox is where a member's deliveries of one urge wait.
func Inbox(session string, urge Urge) Queue { return Queue("inbox/" + session + "/" + string(urge)) }

// RoleQueue is where work of one urge waits for a holder.
func RoleQueue(space, role string, urge Urge) Queue {
	return Queue("role/" + space + "/" + role + "/" + string(urge))
}

// Leases are those that a run has.
func Leases(run string) Queue { return Queue("run/" + run) }

// Queue returns the one that the delivery is in, if any.
func (d *Delivery) Queue() Queue {
	switch {
	case d.State == api.MailLeased:
		return Leases(d.Run)
	case d.State != api.MailQueued:
		return ""
	case d.Role != "":
		return RoleQueue(d.Space, d.Role, d.Urge)
	}
	return Inbox(d.Session, d.Urge)
}

// SaveDelivery stores a new or changed one.
func (tx *Tx) SaveDelivery(d *Delivery) {
	if d.Num == 0 {
		d.Num = tx.nextRev()
	}
	tx.tx.Exec(`INSERT INTO deliveries VALUES ($1, $2, $3, $4) ON CONFLICT (num) DO UPDATE SET queue = $3, doc = $4`, d.Num, d.Message,
		d.Queue(), tx.encode(d))
	if d.State == api.MailDead {
		tx.tx.Exec(`UPDATE messages SET dead = TRUE WHERE id = $1`, d.Message)
	}
}

// Queued returns the first of a queue.
func (r Reader) Queued(q Queue, limit int) ([]*Delivery, error) {
	return sqldb.All(r.sql, scanDoc[Delivery], `SELECT doc FROM deliveries WHERE queue = $1 ORDER BY num LIMIT $2`, q, limit)
}

// QueueLength returns how many a queue has.
func (r Reader) QueueLength(q Queue) (n int, err error) {
	err = r.sql.Get([]any{&n}, `SELECT COUNT(*) FROM deliveries WHERE queue = $1`, q)
	return n, err
}

// Deliveries returns a message's.
func (r Reader) Deliveries(message string) ([]*Delivery, error) {
	return sqldb.All(r.sql, scanDoc[Delivery], `SELECT doc FROM deliveries WHERE message = $1 ORDER BY num`, message)
}
