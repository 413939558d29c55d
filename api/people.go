package api

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// Role says what a user, or one of their tokens, may do.
type Role string

// Each role may do all that the one before it may.
const (
	RoleViewer   Role = "viewer"   // reads sessions
	RoleOperator Role = "operator" // runs and answers them
	RoleAdmin    Role = "admin"    // manages people, hosts and the policy
)

// RoleCI is for a token alone. It starts sessions under its folders, and follows and stops those, but is not even a viewer of the others.
const RoleCI Role = "ci"

// Can reports whether r may do what needs a role. It is false if either is unknown.
func (r Role) Can(need Role) bool {
	if need == RoleCI {
		return r == RoleCI || r.Can(RoleOperator)
	}
	ranks := []Role{RoleViewer, RoleOperator, RoleAdmin}
	least := slices.Index(ranks, need)
	return least >= 0 && slices.Index(ranks, r) >= least
}

// Owner is the user that a hub starts with, and as whom it logs its own machine in. It is always an admin.
const Owner = "owner"

// User is a person. An invite that names a new one adds them.
type User struct {
	Name      string    `json:"name"`
	Role      Role      `json:"role" doc:"viewer, operator or admin."`
	CreatedAt time.Time `json:"created_at"`
}

// UserUpdate changes a user.
type UserUpdate struct {
	Role Role `json:"role" enum:"viewer,operator,admin"`
}

// Users lists users, oldest first.
func (c *Client) Users(ctx context.Context) ([]User, error) {
	return list[User](ctx, c, "/users", params(), 0)
}

// UpdateUser changes a user's role, for all their tokens at once.
func (c *Client) UpdateUser(ctx context.Context, name string, update UserUpdate, opts ...WriteOption) (User, error) {
	return write[User](ctx, c, http.MethodPatch, at("users", name), update, opts)
}

// RemoveUser ends a user's tokens, streams, notifications and invites. Their sessions go on.
func (c *Client) RemoveUser(ctx context.Context, name string) error {
	return c.remove(ctx, at("users", name), nil)
}

// LogIn spends an invite on a token with its secret. The client needs no token of its own.
func (c *Client) LogIn(ctx context.Context, signIn SignIn) (Token, error) {
	return write[Token](ctx, c, http.MethodPost, "/login", signIn, nil)
}
