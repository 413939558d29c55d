package store

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Session is a session with what only the hub needs to know of it.
type Session struct {
	api.Session
	Num          int64  `json:"num"`
	CopyOf       string `json:"copy_of,omitempty"`      // the conversation to fork, until the agent has its own
	CopyAt       int    `json:"copy_at,omitempty"`      // the turn of the session that it was forked from, if it got a worktree with the files of that
	Winding      bool   `json:"winding,omitempty"`      // the agent may start a turn by itself
	Interrupting bool   `json:"interrupting,omitempty"` // a cancel is on its way
	Stopped      bool   `json:"stopped,omitempty"`      // the last run ended because it was asked to
	Worked       bool   `json:"worked,omitempty"`       // a turn has run, and nobody has been told of its end
	Concluded    bool   `json:"concluded,omitempty"`    // its work was done or cancelled, so the next turn begins new work
	PriceWaived  bool   `json:"price_waived,omitempty"` // it may run though a budget in dollars cannot count it
	NeverRan     bool   `json:"never_ran,omitempty"`    // it only says why a schedule could not start its task
	Expiring     bool   `json:"expiring,omitempty"`     // retention is deleting it, and it takes no more changes

	Guest   bool             `json:"guest,omitempty"`   // a person who is no admin has started it on a guarded host
	Steered bool             `json:"steered,omitempty"` // the words or approvals of such a person have reached it, on any host
	Kept    *api.Confinement `json:"kept,omitempty"`    // for later runs, while a terminal has the conversation on its own terms
	Under   []string         `json:"under,omitempty"`   // the folders of the token for CI that has started it

	Jobs         []*Job `json:"jobs,omitempty"`
	CheckAllowed string `json:"check_allowed,omitempty"` // the command that a person lets run after each turn
	CheckOwed    bool   `json:"check_owed,omitempty"`    // its last turn has finished, and the check of that has come to no result
	SeenTree     string `json:"seen_tree,omitempty"`     // the files that the changes of its check's result were counted in

	WorkedMS   int64    `json:"worked_ms,omitempty"`  // toward its time limit
	Retries    int      `json:"retries,omitempty"`    // in a row: since its work was last done, or a person gave it some
	Unapproved []string `json:"unapproved,omitempty"` // the calls that waited for a person when its last run ended

	Places []Place `json:"places,omitempty"` // the other hosts that may take it, until it first starts
	Allow  *Allow  `json:"allow,omitempty"`  // until then too
	Stays  string  `json:"stays,omitempty"`  // why its idle agent cannot be parked
	Batch  string  `json:"batch,omitempty"`  // until it first comes to rest

	Member Membership `json:"member,omitzero"`
	Import Import     `json:"import,omitzero"`

	Counted    api.Usage        `json:"counted,omitzero"`      // toward its budget: since a person last renewed that
	ModeAskers map[string]Actor `json:"mode_askers,omitempty"` // by the mode, until the agent takes or refuses it

	version
}

// Allow is a grant that is made once its session has a host.
type Allow struct {
	Commands []string `json:"commands"`
	By       Actor    `json:"by"`
}

// Lasting returns how the session's next run is confined.
func (s *Session) Lasting() api.Confinement { return *cmp.Or(s.Kept, &s.Confinement) }

// Instructions are what a session's runs start with. They may be long, so they are stored apart.
type Instructions struct {
	Replace string `json:"replace,omitempty"` // the agent's system prompt
	Append  string `json:"append,omitempty"`  // to that
	Schema  string `json:"schema,omitempty"`
}

const (
	fromSessions   = ` FROM sessions s JOIN session_docs d ON d.session = s.id JOIN hosts h ON h.id = s.host `
	selectSessions = `SELECT d.doc, s.tail, h.name, h.online` + fromSessions
)

func scanSession(row sqldb.Row) (*Session, error) {
	var (
		doc, end sql.RawBytes
		name     string
		online   bool
	)
	if err := row.Scan(&doc, &end, &name, &online); err != nil {
		return nil, err
	}
	return decodeSession(doc, end, name, online)
}

func decodeSession(doc, end []byte, hostName string, online bool) (*Session, error) {
	s := new(Session)
	err := json.Unmarshal(doc, s)
	if err == nil && end != nil {
		err = json.Unmarshal(end, s)
	}
	s.HostName, s.HostOnline = hostName, online
	return s, err
}

// Session returns one by its whole id.
func (r Reader) Session(id string) (*Session, error) {
	return one(sqldb.All(r.sql, scanSession, selectSessions+`WHERE s.id = $1`, id))
}

// Listing is what decides which lists a session is in.
type Listing struct {
	Status          api.Status
	Inbox, Archived bool
	RetryAt         int64 // in milliseconds, or 0
}

// Listing returns the session's.
func (s *Session) Listing() Listing {
	active := s.Status == api.StatusStarting || s.Status == api.StatusWorking || s.Status == api.StatusNeedsYou
	l := Listing{Status: s.Status, Inbox: (active || s.Unread || s.CutOff) && s.Waiting == nil, Archived: s.Archived}
	if s.Retry != nil {
		l.RetryAt = s.Retry.At.UnixMilli()
	}
	return l
}

var views = map[api.View]string{
	api.ViewCurrent:  `s.archived = FALSE`,
	api.ViewInbox:    `s.inbox = TRUE`,
	api.ViewArchived: `s.archived = TRUE`,
	api.ViewAll:      `TRUE`,
}

// Sessions returns those of a view that were born before a num, newest first; of any status if it is empty.
func (r Reader) Sessions(view api.View, status api.Status, before int64, limit int) ([]*Session, error) {
	const page = ` AND s.num < $1 ORDER BY s.num DESC LIMIT $2`
	if status == "" {
		return sqldb.All(r.sql, scanSession, selectSessions+`WHERE `+views[view]+page, before, limit)
	}
	// IS TRUE hides the view's index, as that of the status narrows more.
	return sqldb.All(r.sql, scanSession, selectSessions+`WHERE s.status = $3 AND (`+views[view]+`) IS TRUE`+page, before, limit, status)
}

// SessionsOfToken is [Reader.Sessions] among those that a token for CI has started.
func (r Reader) SessionsOfToken(token string, view api.View, status api.Status, before int64, limit int) ([]*Session, error) {
	return sqldb.All(r.sql, scanSession, selectSessions+`WHERE s.ci_token = $3 AND $4 IN ('', s.status) AND (`+views[view]+`) IS TRUE
		AND s.num < $1 ORDER BY s.num DESC LIMIT $2`, before, limit, token, status)
}

// AddSession stores a new session and numbers it.
func (tx *Tx) AddSession(s *Session, told Instructions) {
	s.Num = tx.nextRev()
	l := s.Listing()
	doc, end := tx.encodeSession(s)
	tx.tx.Exec(`INSERT INTO sessions (id, host, status, inbox, archived, num, rev, tail, ci_token) VALUES ($1, $2, $3, $4, $5, $6, $6, $7, NULLIF($8, ''))`,
		s.ID, s.Host, l.Status, l.Inbox, l.Archived, s.Num, end, s.CIToken)
	tx.tx.Exec(`INSERT INTO session_docs VALUES ($1, $2)`, s.ID, doc)
	if told != (Instructions{}) {
		tx.tx.Exec(`INSERT INTO system_prompts VALUES ($1, $2)`, s.ID, tx.encode(told))
	}
}

// SaveSession stores a changed session.
func (tx *Tx) SaveSession(s *Session) {
	tx.forget(s.Host, s.Run)
	doc, end := tx.encodeSession(s)
	tx.update(&s.version, `UPDATE sessions SET rev = $2, tail = $3, stamp = $4 WHERE id = $1`, ` AND stamp = $5`, s.ID, tx.takeRev(), end)
	tx.tx.Send(`UPDATE session_docs SET doc = $2 WHERE session = $1`, s.ID, doc)
	tx.ring(TopicSession(s.ID), TopicFeed)
}

// SaveListing is apart from [Tx.SaveSession] so that its indexes are left alone while events stream in.
func (tx *Tx) SaveListing(session string, l Listing) {
	tx.tx.Send(`UPDATE sessions SET status = $2, inbox = $3, archived = $4, retry_at = NULLIF(CAST($5 AS BIGINT), 0) WHERE id = $1`,
		session, l.Status, l.Inbox, l.Archived, l.RetryAt)
	if l.RetryAt != 0 {
		tx.ring(TopicRetries)
	}
	if l.Status == api.StatusDone || l.Status == api.StatusFailed {
		tx.ring(TopicQueue)
	}
}

// Retrying returns the sessions that wait to be carried on, the soonest first.
func (r Reader) Retrying(limit int) ([]*Session, error) {
	return sqldb.All(r.sql, scanSession, selectSessions+`WHERE s.retry_at IS NOT NULL ORDER BY s.retry_at LIMIT $1`, limit)
}

// Instructions returns a session's, which are empty if it was given none.
func (r Reader) Instructions(session string) (Instructions, error) {
	told, err := one(sqldb.All(r.sql, scanDoc[Instructions], `SELECT doc FROM system_prompts WHERE session = $1`, session))
	if errors.Is(err, ErrNotFound) {
		return Instructions{}, nil
	} else if err != nil {
		return Instructions{}, err
	}
	return *told, nil
}

// RemoveSession deletes a session with its log, asks and prompts, its inputs in the audit, and the blobs that only it uses.
// The caller saves a run that goes on, whose cursor may be in this row.
func (tx *Tx) RemoveSession(id string) {
	rev := tx.nextRev() // first, as the row may hold the last one
	tx.tx.Exec(`DELETE FROM uploads WHERE blob IN (
		SELECT blob FROM blob_uses mine WHERE session = $1
		AND NOT EXISTS (SELECT 1 FROM blob_uses other WHERE other.blob = mine.blob AND other.session <> $1))`, id)
	tx.tx.Exec(`DELETE FROM audit_inputs WHERE n IN (SELECT n FROM audit WHERE session = $1)`, id)
	tx.tx.Exec(`DELETE FROM sessions WHERE id = $1`, id)
	tx.tx.Exec(`INSERT INTO removed_sessions VALUES ($1, $2)`, id, rev)
	tx.ring(TopicSession(id), TopicFeed, TopicRemoved)
}
