package e2e_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
)

func hostIDs(m *rig.Machine) (ids []string) {
	for _, h := range rig.JSON[[]api.Host](m, "hosts") {
		ids = append(ids, h.ID)
	}
	return ids
}

func removeAll(t *testing.T, pattern string) {
	for _, path := range testkit.Must(filepath.Glob(pattern)) {
		testkit.Check(t, os.Remove(path))
	}
}

func TestDamage_OneCheckpointEndsOneRun(t *testing.T) {
	m := rig.WithStandIn(t)
	up := m.Up()
	garbled, emptied, sound := m.Run("work a own"), m.Run("work b own"), m.Run("work c own")
	m.AwaitAsk(garbled)
	m.AwaitAsk(emptied)
	ask, agent := m.AwaitAsk(sound), m.AgentProcess(garbled)
	damage := map[string]string{m.Session(garbled).Run: "\x00not JSON", m.Session(emptied).Run: "{}"}
	up.Kill()
	db := testkit.Must(sql.Open("sqlite", filepath.Join(m.Home, ".reins", "host.db")))
	for run, checkpoint := range damage {
		testkit.Must(db.Exec(`UPDATE runs SET checkpoint = $2 WHERE id = $1`, run, []byte(checkpoint)))
	}
	testkit.Check(t, db.Close())

	m.Up()
	for _, id := range []string{garbled, emptied} {
		testkit.Same(t, "the failure", m.AwaitStatus(id, api.StatusFailed).Failure.Code, "host_lost_run")
		m.Must("send", id, "hello")
		m.Wait(id, 0)
	}
	testkit.Same(t, "the agent of the damaged run lives", agent.Running(), false)
	m.Must("approve", ask.ID)
	m.Wait(sound, 0)
}

func TestDamage_HostDatabaseLeavesTheHubUp(t *testing.T) {
	m := rig.WithStandIn(t)
	up := m.Up()
	id, hosts := m.Run("hello"), hostIDs(m)
	m.Wait(id, 0)
	up.Signal(syscall.SIGTERM)
	whole := m.ReadFile(".reins/host.db")

	for _, content := range []string{strings.Repeat("junk", 2000), whole[:8192] + strings.Repeat("\xff", len(whole)-8192)} {
		m.WriteFile(".reins/host.db", content)
		up = m.Up()
		rig.Contains(t, up.Greeting(), "host.db is damaged")
		rig.Contains(t, m.Must("ls"), id[:6])
		rig.Contains(t, m.Expect(1, "doctor").Stdout, "host.db is damaged", "move host.db", "do not pair again")
		up.Signal(syscall.SIGTERM)
		rig.Contains(t, m.Expect(1, "host").Stderr, "host.db is damaged", "move host.db")
	}

	removeAll(t, filepath.Join(m.Home, ".reins", "host.db*"))
	m.Up()
	testkit.Same(t, "the hosts", hostIDs(m), hosts)
	m.Must("send", id, "again")
	m.Wait(id, 0)
}

func TestDamage_CredentialIsMendedWithoutATwin(t *testing.T) {
	t.Parallel()
	t.Run("beside its hub", func(t *testing.T) {
		m := rig.WithStandIn(t)
		up := m.Up()
		id, hosts := m.Run("work a own"), hostIDs(m)
		ask := m.AwaitAsk(id)
		up.Kill()
		m.WriteFile(".reins/host.json", "")
		rig.Contains(t, m.Expect(1, "doctor").Stdout, "host.json is damaged", "`reins up` mends it")
		m.Up()
		testkit.Same(t, "the hosts", hostIDs(m), hosts)
		m.Must("approve", ask.ID)
		m.Wait(id, 0)
	})
	t.Run("on another machine", func(t *testing.T) {
		hub, m := rig.Bare(t), rig.WithStandIn(t)
		hub.Hub()
		join := func(m *rig.Machine) *rig.Daemon {
			return m.Serve("host", "--hub", "http://"+hub.Addr, "--code", rig.JSON[api.PairCode](hub, "pair").Code)
		}
		host := join(m)
		hub.AwaitOnline(true)
		id, hosts, before := hub.Run("--cwd", m.Work, "work a own"), hostIDs(hub), m.ReadFile(".reins/host.json")
		ask := hub.AwaitAsk(id)
		host.Kill()
		hub.AwaitOnline(false)
		m.WriteFile(".reins/host.json", before[:40])
		rig.Contains(t, m.Expect(1, "host").Stderr, "host.json is damaged", "reins pair")
		own := m.Up()
		rig.Contains(t, own.Greeting(), "host.json is damaged", "another hub") // a hub of its own does not take it over
		own.Kill()

		join(m)
		hub.Must("approve", ask.ID)
		hub.Wait(id, 0)
		testkit.Same(t, "the hosts", hostIDs(hub), hosts)
		copied := rig.Bare(t)
		copied.WriteFile(".reins/host.json", before)
		rig.Contains(t, copied.Expect(1, "host").Stderr, "does not know this host")
	})
}

func TestDamage_ADeletedHomeStopsEverything(t *testing.T) {
	t.Parallel()
	for _, hostRuns := range []bool{true, false} {
		t.Run(map[bool]string{true: "under a host", false: "under a keeper alone"}[hostRuns], func(t *testing.T) {
			m := rig.New(t)
			up := m.Up()
			m.AwaitAsk(m.Run(m.Model.Script(shellStep("touch ran"))))
			if !hostRuns {
				up.Kill()
			}
			testkit.Eventually(t, "the home to be deleted", func() bool { return os.RemoveAll(filepath.Join(m.Home, ".reins")) == nil })
			if hostRuns {
				testkit.Same(t, "the exit", up.Exit(), 1)
				rig.Contains(t, m.ReadFile("daemon.log"), "the reins home was deleted")
			}
			testkit.Eventually(t, "every process to end", func() bool { return len(m.Processes()) == 0 })
			testkit.Same(t, "the command ran", m.Exists("work/ran"), false)
		})
	}
}

func TestDamage_AnEmptiedHubDatabaseIsRefused(t *testing.T) {
	if pg.Chosen() {
		t.Skip("it is about SQLite's file")
	}
	m := rig.WithStandIn(t)
	up := m.Up()
	id, backup := m.Run("hello"), filepath.Join(m.Home, "backup.db")
	m.Wait(id, 0)
	m.Must("db", "backup", backup)
	up.Signal(syscall.SIGTERM)
	whole := m.ReadFile(".reins/hub.db")

	m.WriteFile(".reins/hub.db", whole[:len(whole)/2])
	rig.Contains(t, m.Expect(1, "up", "--listen", m.Addr).Stderr, "damaged", "reins db restore")
	m.WriteFile(".reins/hub.db", "")
	rig.Contains(t, m.Expect(1, "up", "--detach", "--listen", m.Addr).Stderr, "hub.db is empty", "reins db restore")
	m.Must("db", "restore", backup)
	m.Hub()
	testkit.Same(t, "the log", m.Texts(id, api.EventMessage), []string{"ok"})
}

func TestDamage_ACutJournalEndsItsRun(t *testing.T) {
	m := rig.New(t)
	up := m.Up()
	hold := make(chan struct{})
	id := m.Run(m.Model.Script(model.Reply(model.Text("one"), model.Hold(hold), model.Text("the lost words"))))
	testkit.Eventually(t, "the first message", func() bool { return slices.Contains(m.Texts(id, api.EventMessage), "one") })
	journal := filepath.Join(".reins", "runs", m.Session(id).Run, "journal-0000000000000000")
	up.Kill()
	read := len(m.ReadFile(journal))
	close(hold)
	testkit.Eventually(t, "the agent's last line", func() bool { return strings.Contains(m.ReadFile(journal)[read:], `"state":"idle"`) })
	testkit.Check(t, os.Truncate(filepath.Join(m.Home, journal), int64(read)))

	m.Up()
	rig.Contains(t, m.Wait(id, 11).Stderr, "keeper_lost", "hole")
	m.Must("send", id, "again")
	m.Wait(id, 0)
}

// An older release may have left such a frame in either outbox.
func TestDamage_AFrameThatCannotBeReadEndsOneRun(t *testing.T) {
	if pg.Chosen() {
		t.Skip("it edits SQLite's file")
	}
	m := startSplit(rig.WithStandIn(t))
	up, down, sound := m.Run("work a own"), m.Run("work b own"), m.Run("work c own")
	upAsk, downAsk, soundAsk := m.AwaitAsk(up), m.AwaitAsk(down), m.AwaitAsk(sound)
	agents := []proc.Process{m.AgentProcess(up), m.AgentProcess(down)}
	upRun, downRun := m.Session(up).Run, m.Session(down).Run
	m.host.Kill()
	m.Must("deny", downAsk.ID)
	m.hub.Kill()

	const head = `{"frame":"session","sessionId":"%s","seq":%d,"at":"x","payload":{"kind":"%s","a":%s}}`
	hubDB := testkit.Must(sql.Open("sqlite", filepath.Join(m.Home, ".reins", "hub.db")))
	hostDB := testkit.Must(sql.Open("sqlite", filepath.Join(m.Home, ".reins", "host.db")))
	var seq int
	testkit.Check(t, hubDB.QueryRow(`SELECT max(seq) FROM commands WHERE run = $1`, downRun).Scan(&seq))
	testkit.Must(hubDB.Exec(`UPDATE commands SET frame = $3 WHERE run = $1 AND seq = $2`,
		downRun, seq, fmt.Appendf(nil, head, downRun, seq, "reins_answer", testkit.Arrays(9999))))
	testkit.Check(t, hostDB.QueryRow(`UPDATE runs SET checkpoint = CAST(json_set(CAST(checkpoint AS TEXT), '$.sent', (CAST(checkpoint AS TEXT) ->> 'sent') + 1) AS BLOB)
		WHERE id = $1 RETURNING CAST(checkpoint AS TEXT) ->> 'sent'`, upRun).Scan(&seq))
	testkit.Must(hostDB.Exec(`INSERT INTO outbox VALUES ($1, $2, '', $3)`, upRun, seq, fmt.Appendf(nil, head, upRun, seq, "reins_output", testkit.Arrays(9999))))
	testkit.Check(t, errors.Join(hubDB.Close(), hostDB.Close()))

	m.Hub()
	proxy := rig.NewProxy(t, m.Addr)
	m.Serve("host", "--hub", "http://"+proxy.Addr)
	for i, id := range []string{up, down} {
		testkit.Same(t, "the failure", m.AwaitStatus(id, api.StatusFailed).Failure.Code, "frame_refused")
		testkit.Eventually(t, "the agent to end", func() bool { return !agents[i].Running() })
	}
	m.AwaitAskState(upAsk.ID, api.AskWithdrawn)
	m.Must("approve", soundAsk.ID)
	m.Wait(sound, 0)
	testkit.Same(t, "links", proxy.Count("link_welcome"), 1)
}

// A home is away for a moment when its disk is mounted again, or a folder above it is renamed and renamed back.
func TestDamage_AHomeThatComesBackLosesNothing(t *testing.T) {
	m := rig.WithStandIn(t)
	m.Up()
	id := m.Run("work a own")
	ask, client := m.AwaitAsk(id), m.Client()
	agent, keeperLog := m.AgentProcess(id), filepath.Join("away", "runs", m.Session(id).Run, "keeper.log")
	here, away := filepath.Join(m.Home, ".reins"), filepath.Join(m.Home, "away")

	testkit.Check(t, os.Rename(here, away))
	testkit.Must(client.Answer(t.Context(), ask.ID, api.Answer{Decision: api.Allow}))
	testkit.Eventually(t, "the keeper to notice", func() bool { return m.ReadFile(keeperLog) != "" || !agent.Running() })
	testkit.Check(t, os.Rename(away, here))

	m.Wait(id, 0)
	testkit.Same(t, "the agent lives", agent.Running(), true)
}
