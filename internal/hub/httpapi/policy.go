package httpapi

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// policyRoutes read, set and try the policy, and show the grants and the usage that its budgets count.
type policyRoutes struct {
	loader
	ledger ledger.Policy
	fleet  *fleet.Fleet
	judge  judge
}

const (
	judgeTime     = 20 * time.Second
	maxCheckBytes = 1 << 20
)

// Recent is a request about the last few days.
type Recent struct {
	Days int `query:"days" minimum:"1" maximum:"3660" default:"30"`
}

func (g policyRoutes) register(r *router) {
	handle(r, operation(Viewer, "getPolicy", "GET /policy", "Get the hub's policy"),
		func(context.Context, *struct{}) (api.Policy, error) { return g.store.Policy() })

	handle(r, operation(Admin, "setPolicy", "PUT /policy", "Put a policy file in force"),
		func(ctx context.Context, in *withBody[api.NewPolicy]) (api.Policy, error) {
			if err := g.ledger.SetPolicy(in.caller(ctx), in.Body); err != nil {
				return api.Policy{}, err
			}
			return g.store.Policy()
		})

	handle(r, operation(Operator, "checkCall", "POST /policy/check", "Judge a call without running it"),
		func(ctx context.Context, in *struct{ Body api.Check }) (api.Verdict, error) {
			return g.checkCall(ctx, in.Body)
		})

	handle(r, operation(Admin, "replayPolicy", "POST /policy/replay", "Try a draft on past calls"),
		func(ctx context.Context, in *struct {
			Recent
			Body api.NewPolicy
		},
		) (api.Replay, error) {
			return replay(ctx, g.store, g.judge, in.Body.Text, time.Now().AddDate(0, 0, -in.Days))
		})

	handle(r, operation(Viewer, "listGrants", "GET /grants", "List the grants in force"),
		func(_ context.Context, in *Paged) (api.Page[api.Grant], error) {
			rows, err := g.store.Grants("", time.Now(), in.After, in.Limit+1)
			return page(rows, in.Limit, func(g *store.Grant) (api.Grant, int64) { return g.Grant, g.Num }), err
		})

	// An operator may, as it only tightens.
	handleEmpty(r, operation(Operator, "removeGrant", "DELETE /grants/{id}", "Remove a grant"),
		func(ctx context.Context, in *action) error {
			return remove(g.store, in.caller(ctx), store.KindGrant, in.ID, g.ledger.RemoveGrant)
		})

	handle(r, operation(Viewer, "getUsage", "GET /usage", "Sum usage by day and by session"),
		func(_ context.Context, in *Recent) (api.Spending, error) { return ledger.Spending(g.store, in.Days) })
}

func (g policyRoutes) checkCall(ctx context.Context, check api.Check) (api.Verdict, error) {
	if len(check.Input)+len(check.Cwd)+len(check.Agent) > maxCheckBytes {
		return api.Verdict{}, problem.TooLarge("A call to check", maxCheckBytes)
	}
	if check.Session != "" {
		s, err := g.session(g.sessionID(check.Session))
		if err != nil {
			return api.Verdict{}, err
		}
		check.Session, check.Host, check.Agent, check.Cwd, check.Confinement = s.ID, s.Host, s.Agent, s.Cwd, s.Confinement
	}
	if check.Cwd != "" && !strings.HasPrefix(check.Cwd, "/") {
		return api.Verdict{}, problem.New(api.CodeInvalid, "The folder must be an absolute path on the host.")
	}
	host, err := g.fleet.Choose(ctx, check.Host)
	if err != nil {
		return api.Verdict{}, err
	}
	if host.Sandbox == nil && (check.Sandboxed || len(check.AddDirs) > 0 || check.Tool == string(api.ToolNetwork)) {
		return api.Verdict{}, problem.New(api.CodeSandboxUnavailable, "The host %s knows no sandboxes, so it cannot judge this.", host.Name)
	}
	check.Agent = cmp.Or(check.Agent, host.DefaultAgent())
	calls := policy.CallsFor(check)
	reply, err := g.judge.verdicts(ctx, host.ID, calls, nil)
	if err != nil {
		return api.Verdict{}, err
	}
	return policy.Combine(calls, reply.InForce), nil
}

// judge has hosts judge calls, as only a host knows its symlinks and its own rules.
type judge struct{ links *hostlink.Hosts }

// verdicts returns a host's verdict on each call and, with a draft, another under that.
func (j judge) verdicts(ctx context.Context, host string, calls []gate.Call, draft *string) (link.Verdicts, error) {
	reply, err := hostlink.Ask(ctx, j.links, host, link.Judge{Calls: calls, Draft: draft}, judgeTime)
	if err == nil && (len(reply.InForce) != len(calls) || draft != nil && len(reply.Drafted) != len(calls)) {
		return link.Verdicts{}, j.links.Silent(host)
	}
	return reply, err
}
