package ledger

import (
	"errors"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// checkLimits refuses a budget that could never be reached, since the agent does not report what it counts.
func checkLimits(l api.Limits, c *api.Capabilities) error {
	switch {
	case l.BudgetTokens > 0 && !c.Can(api.FeatureTokens):
		return problem.New(api.CodeUnsupported, "%s does not report its tokens, so no budget in tokens can hold it. Use a time limit.", Name(c.Title))
	case l.Budget().DollarsOnly() && !c.Can(api.FeatureCost):
		return problem.New(api.CodeUnsupported,
			"%s does not report its cost, so no budget in dollars can hold it. Give it one in tokens too, or only a time limit.", Name(c.Title))
	}
	return nil
}

func checkAllow(patterns []string) error {
	for _, pattern := range patterns {
		_, err := gate.CheckRule(api.Rule{Action: gate.Allow, Match: shellMatch(pattern)})
		if strings.TrimSpace(pattern) == "" { // a rule without a command covers them all
			err = errors.New("it is empty")
		}
		if err != nil {
			return problem.New(api.CodeInvalid, "%.200q is no pattern of a command: %v.", pattern, err)
		}
	}
	return nil
}

func shellMatch(pattern string) api.Match {
	return api.Match{Tool: string(api.ToolShell), Command: pattern}
}

// grantAllowed makes the grant that a session was started with. A script may make one for every task of
// every night, so at the limit it takes the place of an idle session's. That one then only asks again.
func (rw *rows) grantAllowed() {
	allow := rw.s.Allow
	if rw.s.Allow = nil; allow == nil {
		return
	}
	if n, err := rw.tx.CountGrants(rw.now); rw.found(err) && n >= api.MaxGrants {
		old, err := rw.tx.OldestIdleGrant()
		if !rw.found(err) {
			rw.log(notice(api.LevelWarning, "grant_refused", "Its commands could not be allowed, as the hub has all the grants that it can keep."))
			return
		}
		removeGrant(rw.tx, Caller{}, old)
	}
	by := Caller{Token: api.Token{ID: allow.By.Token, User: allow.By.User, Name: allow.By.Device}}
	g := &store.Grant{
		Origin: rw.s.ID,
		Grant:  api.Grant{ID: ids.New(), Scope: api.ScopeSession, Host: rw.s.Host, Session: rw.s.ID, By: by.Name(), CreatedAt: rw.now},
	}
	for _, pattern := range allow.Commands {
		g.Covers = append(g.Covers, shellMatch(pattern))
	}
	rw.tx.AddGrant(g)
	recordGrant(rw.tx, by, "create", g)
}
