package fleet

import (
	"errors"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestWhichHostsAWordMeans(t *testing.T) {
	host := func(id, name string, online bool, agents ...string) *store.Host {
		return &store.Host{Host: api.Host{ID: id, Name: name, Online: online, Agents: agents, Labels: []string{"gpu"}}}
	}
	all := []*store.Host{
		host("a1", "desk", false, "claude"), host("a2", "desk", true, "claude"), host("b1", "lab", true, "codex"), host("c1", "old", false, "gemini"),
	}
	outcome := func(hosts []*store.Host, err error) string {
		if p, ok := errors.AsType[*api.Problem](err); ok {
			return p.Code
		}
		var ids []string
		for _, h := range hosts {
			ids = append(ids, h.ID)
		}
		return strings.Join(ids, " ")
	}
	for _, c := range [][3]string{
		{"desk", "", "a2"},
		{"a1", "", "a1"},
		{"b", "", "b1"},
		{"a", "", api.CodeAmbiguous},
		{"", "", api.CodeAmbiguous},
		{"none", "", api.CodeNotFound},
		{"GPU", "", "a2"},
		{"gpu", "codex", "b1"},
		{"gpu", "gemini", "c1"},
		{"gpu", "unknown", "a2 b1"},
	} {
		testkit.Same(t, c[0]+" for "+c[1], outcome(pool(all, api.NewSession{Host: c[0], Agent: c[1]}, false)), c[2])
	}
	testkit.Same(t, "without hosts", outcome(pool(nil, api.NewSession{}, false)), api.CodeNoHost)

	_, err := PickExactly(all, "desk")
	testkit.Same(t, "a name that two have, for a change", outcome(nil, err), api.CodeAmbiguous)
	all[1].RevokedAt = new(time.Now())
	testkit.Same(t, "once one of them is revoked", testkit.Must(PickExactly(all, "desk")).ID, "a1")
}

func TestALabelPrefersHostsThatCanConfine(t *testing.T) {
	host := func(id string, online bool, sandbox *api.HostSandbox) *store.Host {
		return &store.Host{Host: api.Host{ID: id, Online: online, Agents: []string{"claude"}, Labels: []string{"gpu"}, Sandbox: sandbox}}
	}
	all := []*store.Host{host("old", true, nil), host("mac", true, &api.HostSandbox{Guarded: true}), host("away", false, &api.HostSandbox{Available: true})}
	chosen := func(c api.Confinement, byGuest bool) (ids []string) {
		for _, h := range testkit.Must(pool(all, api.NewSession{Host: "gpu", Confinement: c}, byGuest)) {
			ids = append(ids, h.ID)
		}
		return ids
	}
	testkit.Same(t, "for a sandbox", chosen(api.Confinement{Sandboxed: true}, false), []string{"away"})
	testkit.Same(t, "for an added folder", chosen(api.Confinement{AddDirs: []string{"/lib"}}, false), []string{"mac"})
	testkit.Same(t, "for one who is no admin", chosen(api.Confinement{}, true), []string{"old"})
}
