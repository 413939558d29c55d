package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// User is a person. Num tells them from an earlier one of the same name.
type User struct {
	api.User
	Num int64 `json:"num"`
}

// User returns one by name.
func (r Reader) User(name string) (*User, error) {
	return one(sqldb.All(r.sql, scanDoc[User], `SELECT doc FROM users WHERE name = $1`, name))
}

// Users returns those born after a num, oldest first.
func (r Reader) Users(after int64, limit int) ([]*User, error) {
	return sqldb.All(r.sql, scanDoc[User], `SELECT doc FROM users WHERE num > $1 ORDER BY num LIMIT $2`, after, limit)
}

// AddUser stores a new user.
func (tx *Tx) AddUser(name string, role api.Role) *User {
	u := &User{User: api.User{Name: name, Role: role, CreatedAt: time.Now().UTC().Truncate(time.Millisecond)}, Num: tx.nextRev()}
	tx.tx.Exec(`INSERT INTO users VALUES ($1, $2, $3, $4)`, name, string(role), u.Num, tx.encode(u))
	return u
}

func (tx *Tx) ensureOwner() {
	if _, err := tx.User(api.Owner); errors.Is(err, ErrNotFound) {
		tx.AddUser(api.Owner, api.RoleAdmin)
	} else {
		tx.Fail(err)
	}
}

// SaveUser stores a change.
func (tx *Tx) SaveUser(u *User) {
	tx.tx.Exec(`UPDATE users SET role = $2, doc = $3 WHERE name = $1`, u.Name, string(u.Role), tx.encode(u))
	tx.ring(TopicUser(u.Name))
}

// RemoveUser deletes a user with their tokens, and so their push subscriptions.
func (tx *Tx) RemoveUser(name string) {
	tx.tx.Exec(`DELETE FROM tokens WHERE holder = $1`, name)
	tx.tx.Exec(`DELETE FROM users WHERE name = $1`, name)
	tx.ring(TopicUser(name))
}

// Token is a token without its secret. Its Role is worked out on every read.
type Token struct {
	api.Token
	Limit api.Role `json:"limit,omitempty"` // the most that it may do; empty follows its user
	Num   int64    `json:"num"`
}

// noRole can do nothing.
const noRole api.Role = "none"

// Within returns a role, lowered to a limit if there is one.
func Within(role, limit api.Role) api.Role {
	if limit == api.RoleCI && !role.Can(limit) { // as a viewer it would see more than before
		return noRole
	}
	if limit == "" || limit.Can(role) {
		return role
	}
	return limit
}

const selectTokens = `SELECT tokens.doc, users.role FROM tokens JOIN users ON users.name = tokens.holder `

func scanToken(row sqldb.Row) (*Token, error) {
	var (
		doc  sql.RawBytes
		role string
		t    Token
	)
	if err := row.Scan(&doc, &role); err != nil {
		return nil, err
	}
	err := json.Unmarshal(doc, &t)
	t.Role = Within(api.Role(role), t.Limit)
	return &t, err
}

// TokenBySecret returns the token that a secret belongs to, even if it has expired.
func (r Reader) TokenBySecret(secret string) (*Token, error) { return r.TokenByHash(Hash(secret)) }

// TokenByHash is [Reader.TokenBySecret] for the secret's [Hash].
func (r Reader) TokenByHash(hash []byte) (*Token, error) {
	return one(sqldb.All(r.sql, scanToken, selectTokens+`WHERE hash = $1`, hash))
}

// Token returns one by its whole id, even if it has expired.
func (r Reader) Token(id string) (*Token, error) {
	return one(sqldb.All(r.sql, scanToken, selectTokens+`WHERE id = $1`, id))
}

// LiveToken is [Reader.Token], for which an expired one is [ErrNotFound].
func (r Reader) LiveToken(id string) (*Token, error) {
	t, err := r.Token(id)
	if err == nil && t.Expired(time.Now()) {
		return nil, ErrNotFound
	}
	return t, err
}

// Tokens returns a user's, or with no user everybody's, born after a num, oldest first.
func (r Reader) Tokens(user string, after int64, limit int) ([]*Token, error) {
	return sqldb.All(r.sql, scanToken, selectTokens+`WHERE $1 IN ('', holder) AND tokens.num > $2 ORDER BY tokens.num LIMIT $3`, user,
		after, limit)
}

// AddToken stores t, and only a hash of its secret.
func (tx *Tx) AddToken(t api.Token, limit api.Role) {
	hash := Hash(t.Secret)
	t.Secret = ""
	row := Token{Token: t, Limit: limit, Num: tx.nextRev()}
	tx.tx.Exec(`INSERT INTO tokens VALUES ($1, $2, $3, $4, $5)`, t.ID, hash, row.Num, tx.encode(row), t.User)
}

// TouchToken records that a token was used, unless it has been revoked since.
func (tx *Tx) TouchToken(t Token, at time.Time) {
	t.LastUsedAt = &at
	tx.tx.Exec(`UPDATE tokens SET doc = $2 WHERE id = $1`, t.ID, tx.encode(t))
}

// RemoveToken revokes a token.
func (tx *Tx) RemoveToken(id string) {
	tx.tx.Exec(`DELETE FROM tokens WHERE id = $1`, id)
	tx.ring(TopicToken(id))
}
