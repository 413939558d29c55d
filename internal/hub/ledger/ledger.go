// Package ledger holds the rules by which sessions, prompts and asks change.
//
// It comes in parts, so that a caller is given only the changes that it may make: [Sessions], [Asks], [Mesh], [People],
// [Hosts], [Links], [Policy], [Keystrokes], [Queue], [Schedules], [Imports] and [Retention]. None has any state but the store.
//
// A method that writes is one transaction, unless it says otherwise: a change, its events, its row in
// the audit and the command that tells the host are stored together or not at all. A session's
// events are numbered from 1 without holes, and its status is derived anew on every change.
package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// keyLife is how long an idempotency key is remembered, but for one that made a session or a prompt.
const keyLife = 7 * 24 * time.Hour

const everything = math.MaxInt32 // as a limit

// Caller is who asks for a change.
type Caller struct {
	Token api.Token
	Key   string // the request's idempotency key, if any
}

// Name is how the log names the caller.
func (c Caller) Name() string { return c.Token.User + " (" + c.Token.Name + ")" }

// request identifies a write, to tell a repeat from a new one.
type request struct {
	Caller
	operation string
	target    string
	body      any
	lasting   bool // its key is never forgotten
}

func (r request) hashes() (scope, fingerprint []byte, err error) {
	body, err := json.Marshal(r.body)
	holder := r.Token.User
	if r.IsCI() { // or a key would lead it to its user's other sessions
		holder += " " + r.Token.ID
	}
	return store.Hash(strings.Join([]string{holder, r.operation, r.target, r.Key}, "\x00")), store.Hash(string(body)), err
}

// earlier returns what the same request made before, or "".
func (r request) earlier(db store.Reader) (string, error) {
	if r.Key == "" {
		return "", nil
	}
	scope, fingerprint, err := r.hashes()
	if err != nil {
		return "", err
	}
	first, resource, err := db.Keyed(scope)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case err == nil && !bytes.Equal(first, fingerprint):
		return "", problem.New(api.CodeKeyReused,
			"The key %q was used before for a different request (it made %s), so nothing was done. Use a new key.", r.Key, resource)
	}
	return resource, err
}

// write runs fn, which returns the id of what it made or changed, unless the request is a repeat.
func write(db *store.Store, r request, fn func(*store.Tx) (string, error)) (id string, err error) {
	transact := db.Write
	if r.operation == "answer" || r.operation == "cancel" { // a busy fleet must not keep an agent waiting, or going
		transact = db.WriteAhead
	}
	err = transact(func(tx *store.Tx) error {
		if err := r.recheck(tx); err != nil {
			return err
		}
		if id, err = r.earlier(tx.Reader); id != "" || err != nil {
			return err
		}
		if id, err = fn(tx); err != nil || r.Key == "" {
			return err
		}
		var expires time.Time
		if !r.lasting {
			expires = time.Now().Add(keyLife)
		}
		scope, fingerprint, err := r.hashes()
		tx.AddKey(scope, fingerprint, id, expires)
		return err
	})
	return id, err
}

// Resolve returns the one id that starts with prefix, among rows of a kind and of any others.
func Resolve(db store.Reader, kind store.Kind, prefix string, others ...store.Kind) (string, error) {
	var matches []string
	for _, kind := range append(others, kind) {
		found, err := db.Matches(kind, strings.ToLower(prefix))
		if err != nil {
			return "", err
		}
		matches = append(matches, found...)
	}
	switch {
	case len(matches) == 0:
		list := map[store.Kind]string{
			store.KindSession: "ls", store.KindAsk: "inbox", store.KindToken: "token ls",
			store.KindGrant: "grants",
		}[kind]
		return "", problem.New(api.CodeNotFound, "No %s has the id %q. `reins %s` lists them.", kind, text.Line(prefix, 40), list)
	case len(matches) > 1:
		return "", problem.New(api.CodeAmbiguous, "The id %q is ambiguous: it fits %s. Give more of it.", prefix, strings.Join(matches, ", "))
	}
	return matches[0], nil
}

// Now is the time as it is stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
