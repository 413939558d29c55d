package store

import (
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Occasion is an alert, but for its URL: the hub may have moved by the time it is sent.
type Occasion struct {
	api.Alert
	Num int64 `json:"num"`
}

// AddOccasion stores something that every target is to be told.
func (tx *Tx) AddOccasion(alert api.Alert) {
	o := Occasion{Alert: alert, Num: tx.nextRev()}
	tx.tx.Exec(`INSERT INTO occasions VALUES ($1, $2, $3, $4)`, o.Num, o.Session, o.At.UnixMilli(), tx.encode(o))
	tx.ring(TopicOccasions)
}

// NextOccasion returns the oldest that a target is not done with.
func (r Reader) NextOccasion(target string) (*Occasion, error) {
	return one(sqldb.All(r.sql, scanDoc[Occasion],
		`SELECT doc FROM occasions WHERE num > (SELECT done FROM targets WHERE id = $1) ORDER BY num LIMIT 1`, target))
}

// TargetsBehind returns the ids of those that have a next occasion.
func (r Reader) TargetsBehind() ([]string, error) {
	return sqldb.All(r.sql, sqldb.Column[string], `SELECT id FROM targets WHERE done < (SELECT max(num) FROM occasions)`)
}

// Advance records that a target is done with the occasions up to a num.
func (tx *Tx) Advance(target string, num int64) {
	tx.tx.Exec(`UPDATE targets SET done = $2 WHERE id = $1 AND done < $2`, target, num)
}

// SetTargets makes these the only targets that are no subscription. A new one starts from now.
func (tx *Tx) SetTargets(ids []string) {
	known, err := sqldb.All(tx.sql, sqldb.Column[string], `SELECT id FROM targets WHERE token IS NULL`)
	tx.Fail(err)
	for _, id := range known {
		if !slices.Contains(ids, id) {
			tx.RemoveTarget(id)
		}
	}
	for _, id := range ids {
		tx.tx.Exec(`INSERT INTO targets (id, done) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, tx.nextRev())
	}
}

// RemoveTarget forgets a target, with all that it was still to be told.
func (tx *Tx) RemoveTarget(id string) { tx.tx.Exec(`DELETE FROM targets WHERE id = $1`, id) }

// Try is how an attempt to reach a target went.
type Try struct {
	State   api.TargetState `json:"state"`
	At      time.Time       `json:"at"`
	Status  int             `json:"status,omitempty"`  // 0 if there was no answer
	Failure string          `json:"failure,omitempty"` // in the hub's words
	Words   string          `json:"words,omitempty"`   // the service's own
	RetryAt time.Time       `json:"retry_at,omitzero"`
}

// SaveTry makes a try the target's last.
func (tx *Tx) SaveTry(target string, try Try) {
	tx.tx.Exec(`UPDATE targets SET state = $2 WHERE id = $1`, target, tx.encode(try))
}

// LastTry returns a target's, which is zero if there has been none.
func (r Reader) LastTry(target string) (Try, error) {
	tries, err := sqldb.All(r.sql, scanDoc[Try], `SELECT state FROM targets WHERE id = $1 AND state IS NOT NULL`, target)
	if len(tries) == 0 || err != nil {
		return Try{}, err
	}
	return *tries[0], nil
}

// SubscribedTargets returns the ids of the targets that are subscriptions, in the order of their tokens.
func (r Reader) SubscribedTargets() ([]string, error) {
	return sqldb.All(r.sql, sqldb.Column[string], `SELECT t.id FROM targets t JOIN tokens k ON k.id = t.token ORDER BY k.num`)
}

// Subscription is a target that is a browser.
type Subscription struct {
	api.PushSubscription
	Target string       `json:"target"`
	Keys   api.PushKeys `json:"keys"`
}

// Subscribe gives a token its one subscription. If another token has that
// target, it is taken over, so that no browser is told twice.
func (tx *Tx) Subscribe(token string, s Subscription) {
	tx.tx.Exec(`DELETE FROM targets WHERE token = $1 AND id <> $2`, token, s.Target)
	tx.tx.Exec(`INSERT INTO targets (id, token, doc, done) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET token = $2, doc = $3`, s.Target, token, tx.encode(s), tx.nextRev())
}

// Unsubscribe ends a token's subscription, if it has one.
func (tx *Tx) Unsubscribe(token string) { tx.tx.Exec(`DELETE FROM targets WHERE token = $1`, token) }

// Subscription returns one by its target's id.
func (r Reader) Subscription(target string) (*Subscription, error) {
	return one(sqldb.All(r.sql, scanDoc[Subscription], `SELECT doc FROM targets WHERE id = $1`, target))
}

// Subscriber returns the token of a target that is a subscription.
func (r Reader) Subscriber(target string) (*Token, error) {
	return one(sqldb.All(r.sql, scanToken, selectTokens+`WHERE id = (SELECT token FROM targets WHERE targets.id = $1)`, target))
}

// SubscriptionOf returns a token's.
func (r Reader) SubscriptionOf(token string) (*Subscription, error) {
	return one(sqldb.All(r.sql, scanDoc[Subscription], `SELECT doc FROM targets WHERE token = $1`, token))
}
