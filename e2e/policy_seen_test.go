package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestPolicyCLI_ASaveNeverReplacesAnUnseenFile(t *testing.T) {
	m, ann := rig.Bare(t), rig.Bare(t)
	m.Hub()
	ann.Must("login", m.Must("invite", "--user", "ann", "--role", "admin"))
	mine, hers := m.WriteFile("p.toml", shellRule("mine", "deny", "make *")), ann.WriteFile("p.toml", shellRule("hers", "deny", "rm *"))
	refused := func(who *rig.Machine, file, setter string) {
		t.Helper()
		before := testkit.Must(m.Client().Policy(t.Context())).Text
		rig.Contains(t, who.Expect(1, "policy", "set", file).Stderr, setter, "have not seen", "reins policy show")
		testkit.Same(t, "the policy", testkit.Must(m.Client().Policy(t.Context())).Text, before)
	}

	m.Must("policy", "set", mine, "--key", "first")
	refused(ann, hers, "owner")
	ann.Must("policy", "show")
	ann.Must("policy", "set", hers)
	m.Must("policy", "set", mine, "--key", "first") // a repeat does nothing, and shows nothing
	refused(m, mine, "ann")
	m.Must("policy", "set", mine, "--force")

	// A job that starts with an empty home each time goes on replacing its own file.
	testkit.Check(t, os.Remove(filepath.Join(m.Home, ".reins", "policy-seen.json")))
	m.Must("policy", "set", hers)
}
