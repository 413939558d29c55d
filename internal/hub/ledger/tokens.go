package ledger

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// grade is what a new token may do, and for how long.
type grade struct {
	limit api.Role // empty follows the user
	until *time.Time
	scope *api.TokenScope
}

// DeviceSecret joins the two halves of a browser's token. A browser sends its cookie to every port
// of the hub's host name, so the other half is kept where only the hub's own page can read it.
func DeviceSecret(cookie, pageKey string) string { return cookie + "." + pageKey }

// SplitDeviceSecret is the reverse of [DeviceSecret].
func SplitDeviceSecret(secret string) (cookie, pageKey string) {
	cookie, pageKey, _ = strings.Cut(secret, ".")
	return cookie, pageKey
}

func addToken(tx *store.Tx, user *store.User, name string, kind api.TokenKind, g grade) (api.Token, error) {
	token := api.Token{
		ID: ids.New(), Name: Name(name), Kind: kind, User: user.Name, Role: store.Within(user.Role, g.limit),
		Secret: "reins_" + ids.Secret(), CreatedAt: Now(), ExpiresAt: g.until, Scope: g.scope,
	}
	if token.Name == "" {
		return api.Token{}, problem.New(api.CodeInvalid, "A token needs a name.")
	}
	if kind == api.TokenDevice {
		token.Secret = DeviceSecret(ids.Secret(), ids.Secret())
	}
	if kind == api.TokenDevice || kind == api.TokenLogin {
		token.LastUsedAt = new(token.CreatedAt)
	}
	tx.AddToken(token, g.limit)
	return token, nil
}

// OwnerToken returns a new token for the hub's own machine.
func (l People) OwnerToken(name string) (token api.Token, err error) {
	err = l.Store.Write(func(tx *store.Tx) error {
		owner, err := tx.User(Owner)
		if err == nil {
			token, err = addToken(tx, owner, name, api.TokenLocal, grade{})
		}
		recordToken(tx, Caller{Token: api.Token{User: Owner}}, "create", token)
		return err
	})
	return token, err
}

// CreateToken returns a new token of the caller's user, with its secret. It gains nothing from a later promotion.
func (l People) CreateToken(c Caller, req api.NewToken) (token api.Token, err error) {
	g := grade{limit: cmp.Or(req.Role, c.Token.Role), until: c.Token.ExpiresAt, scope: req.Scope}
	if err := cmp.Or(c.Need(g.limit, "Making a token with that role"), checkScope(g.limit, g.scope)); err != nil {
		return token, err
	}
	if until := Now().Add(time.Duration(req.ExpiresInMS) * time.Millisecond); req.ExpiresInMS > 0 && !c.Token.Expired(until) {
		g.until = &until
	}
	err = writeOnce(l.Store, request{Caller: c, operation: "token", body: req}, func(tx *store.Tx) (string, error) {
		user, err := tx.User(c.Token.User)
		if err == nil {
			token, err = addToken(tx, user, req.Name, api.TokenScript, g)
		}
		recordToken(tx, c, "create", token)
		return token.ID, err
	})
	return token, err
}

// CreateInvite returns a code with which one device may sign in, and adds its user if they are new.
func (l People) CreateInvite(c Caller, req api.NewInvite) (invite api.Invite, err error) {
	name, err := userName(cmp.Or(req.User, c.Token.User))
	if err == nil && name != c.Token.User {
		err = c.Need(api.RoleAdmin, "Inviting somebody else")
	} else if err == nil {
		err = c.Need(cmp.Or(req.Role, c.Token.Role), "Inviting a device with that role")
	}
	if err != nil {
		return invite, err
	}
	err = writeOnce(l.Store, request{Caller: c, operation: "invite", body: req}, func(tx *store.Tx) (string, error) {
		code := store.Code{Token: c.Token.ID, User: name, Limit: req.Role}
		user, err := tx.User(name)
		added := errors.Is(err, store.ErrNotFound)
		switch {
		case added:
			user, code.Limit = tx.AddUser(name, cmp.Or(req.Role, api.RoleOperator)), ""
			recordUser(tx, c, "add", user, "")
		case err != nil:
			return "", err
		case !user.Role.Can(cmp.Or(req.Role, user.Role)):
			return "", problem.New(api.CodeInvalid,
				"%s has the role %s. Change that first: `reins users set %[1]s --role %[3]s`.", name, user.Role, req.Role)
		case req.Role == user.Role: // the same command again must not give a lesser device
			code.Limit = ""
		}
		if name == c.Token.User {
			own, err := tx.Token(c.Token.ID)
			if err != nil {
				return "", err
			}
			code.Limit, code.Until = cmp.Or(code.Limit, own.Limit), own.ExpiresAt
		}
		code.UserNum = user.Num
		invite = api.Invite{
			Added: added, User: name, Role: store.Within(user.Role, code.Limit), Code: ids.Secret()[:20],
			ExpiresAt: Now().Add(inviteLife),
		}
		if c.Token.Expired(invite.ExpiresAt) {
			invite.ExpiresAt = *c.Token.ExpiresAt
		}
		tx.AddCode(invite.Code, purposeInvite, code, invite.ExpiresAt)
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditToken, Action: "invite"}, accessInput{User: name, Role: invite.Role})
		return "an invite", nil
	})
	return invite, err
}

// SignIn spends an invite on a token, and revokes the browser's whose secret the device had before.
func (l People) SignIn(req api.SignIn, kind api.TokenKind, before string) (token api.Token, err error) {
	err = l.Store.Write(func(tx *store.Tx) error {
		code, user, err := spendInvite(tx, req.Code)
		if errors.Is(err, store.ErrNotFound) {
			return problem.New(api.CodeUnauthorized, "This link is wrong, used or expired. `reins invite` makes another.")
		} else if err != nil {
			return err
		}
		if token, err = addToken(tx, user, req.Name, kind, grade{limit: code.Limit, until: code.Until}); err != nil {
			return err
		}
		device, input := Caller{Token: token}, tokenInput(token)
		input.InvitedBy = code.Token
		record(tx, device.actor(), api.AuditRow{Kind: api.AuditToken, Action: "signin", Subject: token.ID}, input)
		if old, err := tx.TokenBySecret(before); err == nil && old.Kind == api.TokenDevice {
			tx.RemoveToken(old.ID)
			recordToken(tx, device, "revoke", old.Token)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return nil
	})
	return token, err
}

// spendInvite takes one only if its minter could still make it, and its user is still the same person.
func spendInvite(tx *store.Tx, secret string) (*store.Code, *store.User, error) {
	code, minter, err := spend(tx, secret, purposeInvite)
	if err != nil {
		return nil, nil, err
	}
	user, err := tx.User(code.User)
	if err == nil && (user.Num != code.UserNum || user.Name != minter.User && !minter.Role.Can(api.RoleAdmin)) {
		err = store.ErrNotFound
	}
	return code, user, err
}

// RevokeToken makes a token useless, and ends its streams.
func (l People) RevokeToken(c Caller, id string) error {
	_, err := write(l.Store, request{Caller: c, operation: "revoke", target: id}, func(tx *store.Tx) (string, error) {
		token, err := tx.Token(id)
		switch {
		case err != nil:
		case token.User != c.Token.User:
			err = c.Need(api.RoleAdmin, "Revoking somebody else's token")
		case token.Scope == nil:
			err = c.Need(token.Role, "Revoking that token")
		}
		if err == nil {
			tx.RemoveToken(id)
			recordToken(tx, c, "revoke", token.Token)
			err = pauseSchedules(tx, c, "The token that made it was revoked or signed out.", func(s *store.Schedule) bool { return s.Token == id })
		}
		return id, err
	})
	return err
}

func tokenInput(t api.Token) accessInput {
	return accessInput{Name: t.Name, Kind: t.Kind, User: t.User, Role: t.Role, ExpiresAt: t.ExpiresAt, Scope: t.Scope}
}

func recordToken(tx *store.Tx, c Caller, action string, token api.Token) {
	record(tx, c.actor(), api.AuditRow{Kind: api.AuditToken, Action: action, Subject: token.ID}, tokenInput(token))
}
