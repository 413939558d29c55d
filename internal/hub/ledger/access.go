package ledger

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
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

// once is [Ledger.write] for a secret, which is not stored and so cannot be given again.
func (l Ledger) once(r request, fn func(*store.Tx) (string, error)) error {
	fresh := false
	_, err := l.write(r, func(tx *store.Tx) (string, error) {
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
func (l Ledger) Deleted(c Caller, kind store.Kind, id string) bool {
	operation := map[store.Kind]string{store.KindSession: "remove", store.KindToken: "revoke", store.KindGrant: "ungrant"}[kind]
	done, _ := request{Caller: c, operation: operation, target: id}.earlier(l.Store.Reader)
	return done != ""
}

// CreatePairCode returns a code with which one host may join.
func (l Ledger) CreatePairCode(c Caller) (api.PairCode, error) {
	code := api.PairCode{Code: ids.Secret()[:20], ExpiresAt: Now().Add(codeLife)}
	return code, l.once(request{Caller: c, operation: "pair-code"}, func(tx *store.Tx) (string, error) {
		tx.AddCode(code.Code, purposePair, store.Code{Token: c.Token.ID, By: c.actor()}, code.ExpiresAt)
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditPairing, Action: "invite"}, accessInput{})
		return "a code", nil
	})
}

// Pair spends a code on a new host, or on a new credential for one that shows who it is.
func (l Ledger) Pair(req link.PairRequest) (link.Pairing, error) {
	id := ids.New()
	pairing := link.Pairing{HostID: id, Credential: "p1." + id + "." + ids.Secret()}
	err := l.Store.Write(func(tx *store.Tx) error {
		code, minter, err := spend(tx, req.Code, purposePair)
		if errors.Is(err, store.ErrNotFound) || err == nil && !minter.Role.Can(api.RoleAdmin) {
			return problem.New(api.CodeUnauthorized, "The pairing code is wrong, used or expired. Mint another with `reins pair`.")
		} else if err != nil {
			return err
		}
		if known, err := HostOfGeneration(tx.Reader, req.Generation); err != nil {
			return err
		} else if known != nil {
			pairing = link.Pairing{HostID: known.ID, Credential: "p1." + known.ID + "." + ids.Secret()}
			tx.ReplaceCredential(known.ID, pairing.Credential)
			record(tx, code.By, api.AuditRow{Kind: api.AuditPairing, Action: "pair", Host: known.ID, Subject: known.ID},
				accessInput{Name: known.Name})
			return nil
		}
		host := api.Host{
			ID: id, Name: cmp.Or(Name(req.Name), id), Agents: []string{}, Roots: []string{},
			Plain: !slices.Contains(req.Capabilities, link.Capability),
		}
		tx.AddHost(&store.Host{Host: host}, pairing.Credential)
		record(tx, code.By, api.AuditRow{Kind: api.AuditPairing, Action: "pair", Host: id, Subject: id}, accessInput{Name: host.Name})
		return nil
	})
	return pairing, err
}
