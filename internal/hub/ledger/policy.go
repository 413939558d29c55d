package ledger

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Policy sets the hub's policy and removes grants. A grant is made by an answer: see [Asks.Answer].
type Policy struct{ Store *store.Store }

// ParsePolicy reads a file for the hub. Its refusal starts with the line at fault.
func ParsePolicy(text string) (policy.File, error) {
	file, err := policy.Parse(text, policy.OfHub)
	if err != nil {
		return file, problem.New(api.CodeInvalidPolicy, "%v", err)
	}
	return file, nil
}

// ParseDraft is [ParsePolicy] for a file that a person has just written, which gets its typos refused and its warnings.
func ParseDraft(text string) (policy.File, error) {
	file, err := ParsePolicy(text)
	if err != nil {
		return file, err
	}
	if typo := file.Review(Now()); typo != nil {
		return file, problem.New(api.CodeInvalidPolicy, "%v", typo)
	}
	return file, nil
}

// SetPolicy puts a file in force, unless it has a fault, or would replace one that the caller has not seen.
func (l Policy) SetPolicy(c Caller, req api.NewPolicy) error {
	file, err := ParseDraft(req.Text)
	if err != nil {
		return err
	}
	// A repeat with the same key has seen its own revision, and is the same request all the same.
	_, err = write(l.Store, request{Caller: c, operation: "policy", body: api.NewPolicy{Text: req.Text}}, func(tx *store.Tx) (string, error) {
		if err := refuseUnseen(tx, req); err != nil {
			return "", err
		}
		revision := tx.SetPolicy(api.Policy{Text: req.Text, Rules: file.Rules, Budget: file.Budget, SetBy: c.Name(), SetAt: new(Now())})
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditPolicy, Action: "set"},
			policyInput{Revision: revision, Rules: len(file.Rules), Text: req.Text})
		return "a policy", nil
	})
	return err
}

func refuseUnseen(tx *store.Tx, req api.NewPolicy) error {
	current, since, err := tx.PolicySince()
	if err != nil || req.Revision == nil || current.SetAt == nil || req.Text == current.Text {
		return err
	}
	if seen := *req.Revision; since <= seen && seen <= current.Revision {
		return nil
	}
	return problem.New(api.CodePolicyChanged, "%s has set a policy that you have not seen. Nothing was saved.", current.SetBy)
}

// checkSimilar refuses to make a grant that the ask does not offer.
func checkSimilar(ask *api.Ask, a api.Answer) error {
	switch {
	case a.Similar == "":
		return nil
	case a.Decision != api.Allow:
		return wrong("Similar calls can be allowed only with an approval.")
	case !ask.TakesGrant():
		return wrong("The rule %q raised this ask, and no grant beats a rule. Approve it alone, or change the policy.", ask.Rule)
	case ask.Similar == nil:
		return wrong("Nothing similar is on offer for this ask. Approve it alone.")
	case a.Similar == api.ScopeRepo && ask.Similar.Repo == "":
		return wrong("This ask names no repository. Choose session or today.")
	}
	return nil
}

// grant saves an ask's offer.
func (list askList) grant(c Caller, offer *api.Offer, scope api.Scope) error {
	if scope == api.ScopeRepo || scope == api.ScopeToday { // these bind other people's sessions, as the policy does
		if err := c.Need(api.RoleAdmin, "Allowing similar calls beyond this session"); err != nil {
			return err
		}
	}
	if n, err := list.tx.CountGrants(list.now); err != nil {
		return err
	} else if n >= api.MaxGrants {
		return wrong("There are %d grants, which is the limit. Remove some with `reins grants rm`, or approve this alone.", n)
	}
	g := &store.Grant{
		Origin: list.s.ID,
		Grant:  api.Grant{ID: ids.New(), Scope: scope, Covers: offer.Covers, Host: list.s.Host, By: c.Name(), CreatedAt: list.now},
	}
	switch scope {
	case api.ScopeSession:
		g.Session = list.s.ID
	case api.ScopeRepo:
		g.Repo, g.Covers = offer.Repo, gate.InEachWorkspace(offer)
	case api.ScopeToday:
		g.Until = new(Midnight(list.now.In(time.Local)).UTC())
	default:
		return wrong("Similar calls are allowed for session, repo or today.")
	}
	list.tx.AddGrant(g)
	recordGrant(list.tx, c, "create", g)
	return nil
}

// RemoveGrant ends a grant.
func (l Policy) RemoveGrant(c Caller, id string) error {
	_, err := write(l.Store, request{Caller: c, operation: "ungrant", target: id}, func(tx *store.Tx) (string, error) {
		g, err := tx.Grant(id)
		if err == nil {
			removeGrant(tx, c, g)
		}
		return id, err
	})
	return err
}

func removeGrant(tx *store.Tx, c Caller, g *store.Grant) {
	tx.RemoveGrant(g.ID)
	recordGrant(tx, c, "remove", g)
}

// recordGrant files the row under the session of the grant's ask, as what it covers came from there.
func recordGrant(tx *store.Tx, c Caller, action string, g *store.Grant) {
	record(tx, c.actor(), api.AuditRow{Kind: api.AuditGrant, Action: action, Host: g.Host, Session: g.Origin, Subject: g.ID}, g.Grant)
}
