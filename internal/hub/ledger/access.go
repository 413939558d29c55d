package ledger

import (
	"strings"
	"time"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Owner is the user that a hub starts with.
const Owner = api.Owner

const (
	codeLife      = 10 * time.Minute
	inviteLife    = 30 * time.Minute
	purposePair   = "pair"
	purposeInvite = "invite"
)

// Name makes a label for a host or a token out of any text.
func Name(s string) string { return printable(s, 100) }

// printable returns the start of s as one line, with nothing invisible in it.
func printable(s string, n int) string {
	return text.Line(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s), n)
}

// writeOnce is [write] for a secret, which is not stored and so cannot be given again.
func writeOnce(db *store.Store, r request, fn func(*store.Tx) (string, error)) error {
	fresh := false
	_, err := write(db, r, func(tx *store.Tx) (string, error) {
		fresh = true
		return fn(tx)
	})
	if err == nil && !fresh {
		return problem.New(api.CodeKeyReused,
			"This request was carried out before, and its secret is shown only once. Ask again with a new key.")
	}
	return err
}

// spend uses a code up, and returns it with the token that minted it. A revoked device leaves no way back in.
func spend(tx *store.Tx, secret, purpose string) (*store.Code, *store.Token, error) {
	code, err := tx.SpendCode(strings.ToLower(strings.TrimSpace(secret)), purpose, Now())
	if err != nil {
		return nil, nil, err
	}
	if code.Token == "" { // the hub's own
		return code, &store.Token{Token: api.Token{User: Owner, Role: api.RoleAdmin}}, nil
	}
	minter, err := tx.LiveToken(code.Token)
	return code, minter, err
}

// Deleted reports whether a removal or a revocation with the caller's key was carried out before. Its
// target is gone, so cannot be resolved.
func Deleted(db store.Reader, c Caller, kind store.Kind, id string) bool {
	operation := map[store.Kind]string{store.KindSession: "remove", store.KindToken: "revoke", store.KindGrant: "ungrant"}[kind]
	done, _ := request{Caller: c, operation: operation, target: id}.earlier(db)
	return done != ""
}
