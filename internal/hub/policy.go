package hub

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	judgeTime     = 20 * time.Second
	maxCheckBytes = 1 << 20
)

// Recent is a request about the last few days.
type Recent struct {
	Days int `query:"days" minimum:"1" maximum:"3660" default:"30"`
}

func (r router) policyRoutes() {
	handle(r, operation("getPolicy", "GET /policy", "Get the hub's policy"),
		func(context.Context, *struct{}) (api.Policy, error) { return r.store.Policy() })

	handle(r, operation("setPolicy", "PUT /policy", "Put a policy file in force"),
		func(ctx context.Context, in *withBody[api.NewPolicy]) (api.Policy, error) {
			if err := r.ledger.SetPolicy(in.caller(ctx), in.Body); err != nil {
				return api.Policy{}, err
			}
			return r.store.Policy()
		})

	handle(r, operation("checkCall", "POST /policy/check", "Judge a call without running it"),
		func(ctx context.Context, in *struct{ Body api.Check }) (api.Verdict, error) {
			return r.checkCall(ctx, in.Body)
		})

	handle(r, operation("replayPolicy", "POST /policy/replay", "Try a draft on past calls"),
		func(ctx context.Context, in *struct {
			Recent
			Body api.NewPolicy
		},
		) (api.Replay, error) {
			return r.replay(ctx, in.Body.Text, time.Now().AddDate(0, 0, -in.Days))
		})

	handle(r, operation("listGrants", "GET /grants", "List the grants in force"),
		func(_ context.Context, in *Paged) (api.Page[api.Grant], error) {
			rows, err := r.store.Grants("", time.Now(), in.After, in.Limit+1)
			return page(rows, in.Limit, func(g *store.Grant) (api.Grant, int64) { return g.Grant, g.Num }), err
		})

	handleEmpty(r, operation("removeGrant", "DELETE /grants/{id}", "Remove a grant"),
		func(ctx context.Context, in *action) error {
			return r.remove(in.caller(ctx), store.KindGrant, in.ID, r.ledger.RemoveGrant)
		})

	handle(r, operation("getUsage", "GET /usage", "Sum usage by day and by session"),
		func(_ context.Context, in *Recent) (api.Spending, error) { return r.ledger.Spending(in.Days) })
}

func (h *Hub) checkCall(ctx context.Context, check api.Check) (api.Verdict, error) {
	if len(check.Input)+len(check.Cwd)+len(check.Agent) > maxCheckBytes {
		return api.Verdict{}, tooLarge("A call to check", maxCheckBytes)
	}
	if check.Session != "" {
		s, err := h.session(h.sessionID(check.Session))
		if err != nil {
			return api.Verdict{}, err
		}
		check.Session, check.Host, check.Agent, check.Cwd = s.ID, s.Host, s.Agent, s.Cwd
	}
	if check.Cwd != "" && !strings.HasPrefix(check.Cwd, "/") {
		return api.Verdict{}, problem.New(api.CodeInvalid, "The folder must be an absolute path on the host.")
	}
	host, err := h.chooseHost(ctx, check.Host)
	if err != nil {
		return api.Verdict{}, err
	}
	check.Agent = cmp.Or(check.Agent, host.DefaultAgent())
	calls := policy.CallsFor(check)
	reply, err := h.judge(ctx, host.ID, calls, nil)
	if err != nil {
		return api.Verdict{}, orOffline(err, host)
	}
	return policy.Combine(calls, reply.InForce), nil
}

// judge returns a host's verdict on each call and, with a draft, another under that.
func (h *Hub) judge(ctx context.Context, host string, calls []gate.Call, draft *string) (link.Verdicts, error) {
	reply, err := callHost(ctx, h, host, link.Judge{Calls: calls, Draft: draft}, judgeTime)
	if err == nil && (len(reply.InForce) != len(calls) || draft != nil && len(reply.Drafted) != len(calls)) {
		return link.Verdicts{}, errNoReply
	}
	return reply, err
}
