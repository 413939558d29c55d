package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestRestore_WithNoDatabaseToReplaceHoldsHostsOff(t *testing.T) {
	m, stolen, kept := rig.Bare(t), rig.Bare(t), rig.Bare(t)
	m.Env = append(m.Env, "REINS_DB="+filepath.Join(m.Home, "lost", "hub.db"))
	m.WriteFile("lost/hub.db-to-be", "")
	up := m.Up("--name", "own")
	statuses := func() string {
		var all []string
		for line := range strings.Lines(m.Must("hosts")) {
			all = append(all, strings.Join(strings.Fields(line)[1:3], " "))
		}
		return strings.Join(all[1:], ", ")
	}
	await := func(want string) {
		t.Helper()
		testkit.Eventually(t, want, func() bool { return statuses() == want })
	}
	join := func(other *rig.Machine, name string) *rig.Daemon {
		return other.Serve("host", "--hub", "http://"+m.Addr, "--code", rig.JSON[api.PairCode](m, "pair").Code, "--name", name)
	}
	thief := join(stolen, "stolen")
	await("own online, stolen online")
	join(kept, "kept")
	await("own online, stolen online, kept online")
	m.Must("db", "backup", "saved.db")
	thief.Kill()
	m.Must("hosts", "revoke", "stolen")
	up.Signal(syscall.SIGTERM)
	testkit.Check(t, os.RemoveAll(filepath.Join(m.Home, "lost")))
	m.WriteFile("lost/hub.db-to-be", "")

	said := m.Must("db", "restore", "saved.db")
	m.Up("--name", "own")
	stolen.Serve("host")
	for _, other := range []*rig.Machine{stolen, kept} {
		testkit.Eventually(t, "the host to be refused", func() bool {
			if now := statuses(); strings.Contains(now, "stolen online") {
				t.Fatalf("a revoked host is back: %s", now)
			}
			return strings.Contains(other.ReadFile("daemon.log"), "reins hosts admit")
		})
	}
	rig.Contains(t, said, "held off: own,stolen,kept")
	testkit.Same(t, "the hosts", statuses(), "own online, stolen held, kept held")
	rig.Contains(t, m.Reins("doctor").Stdout, "held off", "reins hosts admit")

	m.Must("hosts", "admit", "kept")
	await("own online, stolen held, kept online")
	m.Must("hosts", "revoke", "stolen")
	rig.Contains(t, m.Expect(1, "hosts", "admit", "stolen").Stderr, "was revoked")
	testkit.Same(t, "admissions in the audit", len(rig.JSON[[]api.AuditRow](m, "audit", "--action", "admit")), 2)
}

func TestRestore_LetsInTheHubsOwnHostWhenItsCredentialIsMended(t *testing.T) {
	m := rig.Bare(t)
	m.Env = append(m.Env, "REINS_DB="+filepath.Join(m.Home, "hub.db"))
	up, hosts := m.Up(), hostIDs(m)
	m.Must("db", "backup", "saved.db")
	up.Signal(syscall.SIGTERM)
	removeAll(t, filepath.Join(m.Home, "hub.db*"))
	m.WriteFile(".reins/host.json", "")
	m.Must("db", "restore", "saved.db")

	m.Up()
	m.AwaitOnline(true)
	testkit.Same(t, "the hosts", hostIDs(m), hosts)
}
