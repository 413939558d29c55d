package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

// Later is what is known of the time between a backup and its restore.
type Later struct {
	head     store.Head
	policy   api.Policy
	users    map[string]*store.User
	tokens   map[string]*store.Token
	grants   map[string]*store.Grant
	hosts    map[string]*store.Host
	sessions map[string]int64 // the end of each log
}

func byKey[T any](key func(T) string, rows []T) map[string]T {
	m := map[string]T{}
	for _, row := range rows {
		m[key(row)] = row
	}
	return m
}

// ReadLater reads the database that a backup is to replace. It fails unless that is the same hub's, at a later time.
func ReadLater(replaced, backup store.Reader) (*Later, error) {
	head, err := backup.AuditHead()
	if err != nil {
		return nil, err
	}
	rows, _, err := replaced.AuditPage(store.AuditFilter{Oldest: true, After: head.N - 1}, 1)
	if err != nil || len(rows) == 0 || rows[0].Hash != head.Hash {
		return nil, cmp.Or(err, errors.New("its audit does not go on from the backup's"))
	}
	users, usersErr := replaced.Users(0, everything)
	tokens, tokensErr := replaced.Tokens("", 0, everything)
	grants, grantsErr := replaced.Grants("", time.Now(), 0, everything)
	hosts, hostsErr := replaced.AllHosts()
	l := &Later{
		users: byKey(func(u *store.User) string { return u.Name }, users), tokens: byKey(func(t *store.Token) string { return t.ID }, tokens),
		grants: byKey(func(g *store.Grant) string { return g.ID }, grants), hosts: byKey(func(h *store.Host) string { return h.ID }, hosts),
		sessions: map[string]int64{},
	}
	var headErr, policyErr error
	l.head, headErr = replaced.AuditHead()
	l.policy, policyErr = replaced.Policy()
	err = eachSession(replaced, func(s *store.Session) error {
		l.sessions[s.ID] = s.LastSeq
		return nil
	})
	if err = cmp.Or(err, usersErr, tokensErr, grantsErr, hostsErr, headErr, policyErr); err != nil {
		return nil, err
	}
	return l, nil
}

// Restored says what a restore has changed in its backup, and what it knows to be lost.
type Restored struct {
	Generation    string   `json:"generation"`
	RunsEnded     int      `json:"runs_ended"`
	TokensRevoked int      `json:"tokens_revoked"`
	HostsLost     []string `json:"hosts_lost,omitempty"`    // paired after the backup
	HostsHeld     []string `json:"hosts_held,omitempty"`    // until an admin lets each back in
	SessionsLost  int      `json:"sessions_lost,omitempty"` // started after it
}

type restoreInput struct {
	Replaced string `json:"replaced,omitempty"` // the head of the chain that was given up
}

func (in restoreInput) summary() string {
	if in.Replaced == "" {
		return "from a backup"
	}
	return "from a backup, in place of a chain that ended in " + in.Replaced
}

// Restore makes a copy of a backup fit to be served. Nothing that may have happened since can happen again,
// and no access that was taken away comes back: if later is nil, all hosts are held off, and all tokens end
// unless they are to be kept.
func Restore(db *store.Store, later *Later, keepTokens bool) (r Restored, err error) {
	err = db.Write(func(tx *store.Tx) error {
		var input restoreInput
		r.Generation = tx.Renew()
		if later != nil {
			input.Replaced = later.head.String()
		}
		record(tx, store.Actor{}, api.AuditRow{Kind: api.AuditRestore, Action: "restore"}, input)
		// A schedule may have fired since the backup, or have been removed.
		paused := pauseSchedules(tx, Caller{}, "The hub was restored from a backup.", func(*store.Schedule) bool { return true })
		return errors.Join(r.sessions(tx, later), r.hosts(tx, later), r.people(tx, later, keepTokens), restoreRules(tx, later), paused)
	})
	return r, err
}

func (r *Restored) sessions(tx *store.Tx, later *Later) error {
	at := Now()
	why := "The hub was restored from a backup at " + at.Format(time.RFC3339) + "."
	undelivered, err := tx.Undelivered()
	if err != nil {
		return err
	}
	for _, d := range undelivered {
		d.State, d.Reason = api.MailDead, why+" It may have been delivered."
		tx.SaveDelivery(d)
	}
	if later != nil {
		r.SessionsLost = len(later.sessions)
	}
	return eachSession(tx.Reader, func(s *store.Session) error {
		hole := "Whatever happened here after the backup is missing from this log."
		if later != nil {
			end, kept := later.sessions[s.ID]
			if kept {
				r.SessionsLost--
			}
			if end == s.LastSeq && s.State == api.StateEnded && s.Retry == nil {
				return nil
			} else if end > s.LastSeq {
				hole = fmt.Sprintf("This log went on to event %d, and all after %d is missing.", end, s.LastSeq)
			}
		}
		e, err := Open(tx, s.ID)
		if s.Expiring {
			return nil
		} else if err != nil {
			return err
		}
		e.quiet, e.s.RestoredAt, e.s.Member.Coming = true, &at, 0
		e.giveUpRetry() // it may have happened since
		e.log(notice(api.LevelWarning, api.NoticeRestored, why+" "+hole))
		doubted := e.s.QueuedPrompts > 0
		e.prompts.failInDoubt()
		if e.life.cancelWaiting() {
			e.s.Failure = &api.Failure{Code: api.CodeHubRestored, Message: "The restore has taken it out of the queue, as it may have run since. Look, and send it again."}
		}
		if !e.run.Ended {
			r.RunsEnded++
			failure := &api.Failure{
				Code:    api.CodeHubRestored,
				Message: "The restore has ended this run. The agent remembers what it did: send a prompt to resume.",
			}
			e.life.cutOff(failure)
			if doubted {
				e.s.Failure = cmp.Or(e.s.Failure, failure)
			}
		}
		e.Save()
		return nil
	})
}

func (r *Restored) hosts(tx *store.Tx, later *Later) error {
	hosts, err := tx.AllHosts()
	for _, host := range hosts {
		runs, err := tx.LiveRuns(host.ID) // of removed sessions
		if err != nil {
			return err
		}
		for _, run := range runs {
			run.Ended = true
			tx.SaveRun(run)
		}
		// No run is left that the two could disagree on, so one that starts before the host is back is safe.
		host.Online, host.Link, host.Trouble, host.HubGeneration = false, "", nil, r.Generation
		if later != nil && host.RevokedAt == nil && later.hosts[host.ID] != nil && later.hosts[host.ID].RevokedAt != nil {
			host.RevokedAt = later.hosts[host.ID].RevokedAt
			tx.Fail(expel(tx, host.ID, "Its host was revoked."))
			record(tx, store.Actor{}, api.AuditRow{Kind: api.AuditPairing, Action: "revoke", Host: host.ID, Subject: host.ID},
				accessInput{Name: host.Name})
		}
		host.Held = host.RevokedAt == nil && (later == nil || later.hosts[host.ID] == nil || later.hosts[host.ID].Held)
		if host.Held {
			r.HostsHeld = append(r.HostsHeld, host.Name)
		}
		tx.SaveHost(host)
	}
	if later != nil {
		known := byKey(func(h *store.Host) string { return h.ID }, hosts)
		for id, host := range later.hosts {
			if known[id] == nil && host.RevokedAt == nil {
				r.HostsLost = append(r.HostsLost, host.Name)
			}
		}
		slices.Sort(r.HostsLost)
	}
	return err
}

func (r *Restored) people(tx *store.Tx, later *Later, keepTokens bool) error {
	tokens, err := tx.Tokens("", 0, everything)
	for _, token := range tokens {
		if later == nil && !keepTokens || later != nil && later.tokens[token.ID] == nil {
			tx.RemoveToken(token.ID)
			recordToken(tx, Caller{}, "revoke", token.Token)
			r.TokensRevoked++
		}
	}
	if err != nil || later == nil {
		return err
	}
	users, err := tx.Users(0, everything)
	for _, user := range users {
		switch since, before := later.users[user.Name], user.Role; {
		case since == nil || since.Num != user.Num:
			tx.RemoveUser(user.Name)
			recordUser(tx, Caller{}, "remove", user, "")
		case !since.Role.Can(before):
			user.Role = since.Role
			tx.SaveUser(user)
			recordUser(tx, Caller{}, "role", user, before)
		}
	}
	return err
}

func restoreRules(tx *store.Tx, later *Later) error {
	grants, err := tx.Grants("", time.Now(), 0, everything)
	for _, g := range grants {
		if later == nil || later.grants[g.ID] == nil {
			removeGrant(tx, Caller{}, g)
		}
	}
	if err != nil || later == nil {
		return err
	}
	old, err := tx.Policy()
	if p := later.policy; err == nil && p.Text != old.Text {
		record(tx, store.Actor{}, api.AuditRow{Kind: api.AuditPolicy, Action: "set"},
			policyInput{Revision: tx.SetPolicy(p), Rules: len(p.Rules), Text: p.Text})
	}
	return err
}
