package ledger

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const maxUserName = 64

// People changes users, and makes and revokes their tokens and invites.
type People struct{ Store *store.Store }

// Need refuses what the caller's role does not reach. what starts the sentence.
func (c Caller) Need(role api.Role, what string) error {
	if c.Token.Role.Can(role) {
		return nil
	}
	return problem.New(api.CodeForbidden, "%s takes the role %s, and %s has the role %s. Ask an admin.", what, role, c.Name(), c.Token.Role)
}

// recheck refuses a write whose caller has lost their token or role since the request began, which may be minutes ago.
func (c Caller) recheck(tx *store.Tx) error {
	if c.Token.ID == "" { // the hub itself
		return nil
	}
	token, err := tx.LiveToken(c.Token.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return problem.New(api.CodeUnauthorized, "The token was revoked or expired during this request, so nothing was done.")
	case err == nil && !token.Role.Can(c.Token.Role):
		return problem.New(api.CodeForbidden, "Your role became %s during this request, so nothing was done.", token.Role)
	}
	return err
}

// userName returns the one spelling of a name. It can hold no space or bracket, so that it cannot pose as "owner (phone)" in a log.
func userName(typed string) (string, error) {
	name := norm.NFC.String(strings.ToLower(strings.TrimSpace(typed)))
	first, _ := utf8.DecodeRuneInString(name)
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("._-@+", r) ||
			unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	}
	if !unicode.In(first, unicode.Letter, unicode.Digit) || strings.ContainsFunc(name, foreign) || utf8.RuneCountInString(name) > maxUserName {
		return "", problem.New(api.CodeInvalid,
			"%q cannot be a user's name. Start with a letter or a digit, and use up to %d of those and . _ - @ +",
			text.Line(typed, maxUserName), maxUserName)
	}
	return name, nil
}

// changeUser runs fn on a user. The owner never changes, so a hub always has an admin, and its machine a way back in.
func (l People) changeUser(r request, fn func(*store.Tx, *store.User)) (name string, err error) {
	if r.target, err = userName(r.target); err != nil {
		return "", err
	}
	return write(l.Store, r, func(tx *store.Tx) (string, error) {
		user, err := tx.User(r.target)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return "", problem.New(api.CodeNotFound, "No user is called %q. `reins users` lists them.", r.target)
		case err != nil:
			return "", err
		case user.Name == Owner:
			return "", problem.New(api.CodeInvalid,
				"The owner stays an admin, so that the hub always has one. You can revoke its tokens: see `reins token ls`.")
		}
		fn(tx, user)
		return user.Name, nil
	})
}

// UpdateUser gives a user another role, and ends their streams so that each is checked anew.
func (l People) UpdateUser(c Caller, name string, req api.UserUpdate) (string, error) {
	return l.changeUser(request{Caller: c, operation: "update-user", target: name, body: req}, func(tx *store.Tx, user *store.User) {
		if before := user.Role; before != req.Role {
			user.Role = req.Role
			tx.SaveUser(user)
			recordUser(tx, c, "role", user, before)
			reweighLogins(tx)
			if !user.Role.Can(api.RoleOperator) {
				pauseSchedulesOf(tx, c, user.Name)
			}
		}
	})
}

// RemoveUser ends all of a user's access.
func (l People) RemoveUser(c Caller, name string) error {
	_, err := l.changeUser(request{Caller: c, operation: "remove-user", target: name}, func(tx *store.Tx, user *store.User) {
		tx.RemoveUser(user.Name)
		recordUser(tx, c, "remove", user, "")
		pauseSchedulesOf(tx, c, user.Name)
	})
	return err
}

func recordUser(tx *store.Tx, c Caller, action string, user *store.User, before api.Role) {
	record(tx, c.actor(), api.AuditRow{Kind: api.AuditUser, Action: action, Subject: user.Name},
		accessInput{User: user.Name, Role: user.Role, From: before})
}
