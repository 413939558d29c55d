package hub

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestDomains_AGrantTravelsWhereAnOlderHostDoesNotLook(t *testing.T) {
	s := newSandboxStage(t, &api.HostSandbox{Available: true})
	session, _, _ := s.create(s.client, api.NewSession{Confinement: sandboxed})
	ask := s.ask(session, connectionAsk(api.RuleNetwork, "registry.test"))
	testkit.Must(s.client.Answer(s.ctx, ask, api.Answer{Decision: api.Allow, Similar: api.ScopeRepo}))
	p := await[*link.Policy](s.stage)
	testkit.Same(t, "what an older host reads", len(p.Grants), 0)
	testkit.Same(t, "what this one does", p.AllGrants()[0].Covers, []api.Match{{Tool: "network", Domain: "registry.test"}})
}

func TestDomains_OnlyAHostThatKnowsThemChecksOne(t *testing.T) {
	s := newSandboxStage(t, nil)
	check := api.Check{Tool: "network", Input: "registry.test"}
	refusedWith[api.Verdict](t, api.CodeSandboxUnavailable)(s.client.Check(s.ctx, check))

	s.describe(&api.HostSandbox{})
	checked := later(func() (api.Verdict, error) { return s.client.Check(s.ctx, check) })
	asked := answer[link.Judge](s.stage, link.Verdicts{InForce: []api.Verdict{{Action: api.ActionAsk}}})
	testkit.Must(checked())
	testkit.Same(t, "what the host was asked", asked.Calls[0].Domain, "registry.test:443")
}
