package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/live"
)

// alsoForCI opens a route to tokens with the role ci. The guard sees to it that a session
// in the path is the token's own. Any other route must keep to those sessions by itself.
func alsoForCI(op route) route {
	op.ci, op.Extensions["x-ci"] = true, true
	return op
}

func isCI(ctx context.Context) bool { return tokenOf(ctx).Role == api.RoleCI }

func (g *guard) admitCI(op *route, r *http.Request, token api.Token) error {
	if !op.ci {
		return ledger.NotForCI("do that")
	} else if !strings.Contains(op.pattern, "/sessions/{id}") {
		return nil
	}
	id, err := ledger.OwnSession(g.store, token, r.PathValue("id"))
	r.SetPathValue("id", id) // whole, so that the handler finds the same one
	return err
}

// isOwnChange reports whether a token for CI may hear of a change. That of a removed session is only an id, which opens nothing.
func isOwnChange(token api.Token, c live.Change) bool {
	var change struct {
		Kind    string
		Session struct {
			Token string `json:"ci_token"`
		}
	}
	_ = json.Unmarshal(c.Data, &change) // the feed has made it
	return change.Session.Token == token.ID || change.Kind == api.ChangeRemoved || change.Kind == api.ChangeReset
}
