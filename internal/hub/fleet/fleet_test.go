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
		testkit.Same(t, c[0]+" for "+c[1], outcome(pool(all, c[0], c[1])), c[2])
	}
	testkit.Same(t, "without hosts", outcome(pool(nil, "", "")), api.CodeNoHost)

	_, err := PickExactly(all, "desk")
	testkit.Same(t, "a name that two have, for a change", outcome(nil, err), api.CodeAmbiguous)
	all[1].RevokedAt = new(time.Now())
	testkit.Same(t, "once one of them is revoked", testkit.Must(PickExactly(all, "desk")).ID, "a1")
}
