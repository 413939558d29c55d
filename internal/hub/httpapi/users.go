package httpapi

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

// userRoutes list, change and remove users.
type userRoutes struct {
	store  store.Reader
	ledger ledger.People
}

// Person names a user.
type Person struct {
	Keyed
	Name string `path:"name" maxLength:"200" doc:"A user's whole name."`
}

func (g userRoutes) register(r *router) {
	handle(r, operation(Admin, "listUsers", "GET /users", "List users"),
		func(_ context.Context, in *Paged) (api.Page[api.User], error) {
			rows, err := g.store.Users(in.After, in.Limit+1)
			return page(rows, in.Limit, func(u *store.User) (api.User, int64) { return u.User, u.Num }), err
		})

	handle(r, operation(Admin, "updateUser", "PATCH /users/{name}", "Change a user's role, for all their tokens at once"),
		func(ctx context.Context, in *struct {
			Person
			Body api.UserUpdate
		},
		) (api.User, error) {
			name, err := g.ledger.UpdateUser(in.caller(ctx), in.Name, in.Body)
			if err != nil {
				return api.User{}, err
			}
			user, err := g.store.User(name)
			if err != nil {
				return api.User{}, err
			}
			return user.User, nil
		})

	handleEmpty(r, operation(Admin, "removeUser", "DELETE /users/{name}", "Remove a user, and end their tokens, streams and notifications"),
		func(ctx context.Context, in *Person) error { return g.ledger.RemoveUser(in.caller(ctx), in.Name) })
}
