package ledger

import (
	"errors"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// A token for CI is kept where other people's code runs, so it must be worth little to a thief. It has no role that a route
// asks for, and so is refused everywhere but at the few routes that name it. Nothing that it asks for stands in for a person's yes.

// IsCI reports whether the caller has such a token.
func (c Caller) IsCI() bool { return c.Token.Role == api.RoleCI }

// NotForCI refuses such a token. what follows "cannot".
func NotForCI(what string) error {
	return problem.New(api.CodeForbidden, "A token with the role ci cannot %s. It starts sessions under its folders, and follows and stops those.", what)
}

func checkScope(role api.Role, scope *api.TokenScope) error {
	switch {
	case scope == nil && role != api.RoleCI:
		return nil
	case scope == nil || len(scope.Under) == 0:
		return problem.New(api.CodeInvalid, "A token with the role ci needs the folders that it may start sessions in. Give them with --under.")
	case role != api.RoleCI:
		return problem.New(api.CodeInvalid, "Only a token with the role ci is kept to folders.")
	}
	for _, dir := range scope.Under {
		if !strings.HasPrefix(dir, "/") || len(dir) > maxFactBytes {
			return problem.New(api.CodeInvalid, "A token's folder must be an absolute path on a host, and %.200q is none.", dir)
		}
	}
	return nil
}

// ciModes leave every command to the policy or to a person.
var ciModes = []string{"", api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, "dontAsk"}

// mayStart refuses what would take a session of CI's beyond its folders or the policy.
func (c Caller) mayStart(req api.NewSession) error {
	switch {
	case !c.IsCI():
	case len(req.AddDirs) > 0:
		return NotForCI("add folders to a session")
	case len(req.Allow) > 0:
		return NotForCI("allow commands")
	case req.AutoCheck != nil && req.AutoCheck.Command != "":
		return NotForCI("choose the command of a check")
	case req.Branch != "":
		return NotForCI("choose a worktree's branch")
	case req.Mesh != nil:
		return NotForCI("start a member of the mesh")
	case !slices.Contains(ciModes, req.Mode):
		return NotForCI("use the mode " + text.Line(req.Mode, 100))
	}
	return nil
}

// InOwnWorktree returns the request with a key that only the caller's token can name, if that is for CI. Any other could be a person's.
func (c Caller) InOwnWorktree(req api.NewSession) api.NewSession {
	if c.IsCI() && req.Worktree != "" {
		req.Worktree = "ci-" + c.Token.ID + "-" + req.Worktree
	}
	return req
}

// OwnSession returns the id of a session that a token for CI has started. Of any other it does not even say that it exists.
func OwnSession(db store.Reader, token api.Token, prefix string) (string, error) {
	id, err := Resolve(db, store.KindSession, prefix)
	var s *store.Session
	if err == nil {
		s, err = db.Session(id)
	}
	switch {
	case err == nil && s.CIToken == token.ID:
		return id, nil
	case err != nil && !errors.Is(err, store.ErrNotFound) && !errors.As(err, new(*api.Problem)):
		return "", err
	}
	return "", problem.New(api.CodeNotFound, "This token has started no session with the id %q. `reins ls` lists its own.", text.Line(prefix, 40))
}
