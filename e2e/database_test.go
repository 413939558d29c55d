package e2e_test

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestRestore_ShowsTheHoleAndCarriesOn(t *testing.T) {
	m := startSplit(rig.New(t))
	id := m.Run("first " + m.Model.Script(shellStep("echo ran >> count")))
	ask, agent := m.AwaitAsk(id), m.Agent(id)
	rig.Contains(t, m.Must("db", "backup", "saved.db"), "1 session")

	m.Must("approve", ask.ID)
	m.Wait(id, 0)
	late := m.Run("late")
	m.Wait(late, 0)
	lateAgent := m.Agent(late)
	other := rig.Bare(t)
	lateHost := other.Serve("host", "--hub", "http://"+m.Addr, "--code", rig.JSON[api.PairCode](m.Machine, "pair").Code, "--name", "newcomer")
	var cursor string
	for change, err := range m.Client().Watch(t.Context(), api.WatchOptions{}) {
		testkit.Check(t, err)
		cursor = change.Cursor
		break
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*testkit.Patience)
	defer cancel()
	restored := false
	for update, err := range m.Client().Follow(ctx, id, api.FollowOptions{}) {
		if err != nil {
			rig.Contains(t, err.Error(), "restore", "again")
		} else if update.Session != nil && !restored {
			restored = true
			rig.Contains(t, m.Expect(1, "db", "restore", "saved.db").Stderr, "Stop the hub first")
			m.hub.Kill()
			rig.Contains(t, m.Must("db", "restore", "saved.db"), "1 run is ended", "1 missing session", "need `reins pair` again: newcomer")
			m.hub = m.Hub()
		}
	}
	for change, err := range m.Client().Watch(t.Context(), api.WatchOptions{After: cursor}) {
		testkit.Check(t, err)
		testkit.Same(t, "the first change for a client from before", change.Kind, api.ChangeReset)
		break
	}

	// Whether or not the host is back by now.
	m.Must("send", id, "second")
	m.Wait(id, 0)
	testkit.Same(t, "the conversation", heard(m.Machine, "first", "second"), []string{"first", "second"})
	rig.Contains(t, strings.Join(m.Notices(id, api.NoticeRestored), "|"), "restored from a backup", "is missing")
	rig.Contains(t, m.Expect(1, "approve", ask.ID).Stderr, "withdrawn")
	testkit.Same(t, "how often the command ran", m.ReadFile("work/count"), "ran\n")
	testkit.Eventually(t, "the agents from before to end", func() bool { return !agent.Running() && !lateAgent.Running() })
	testkit.Same(t, "the exit of a host that joined later", lateHost.Exit(), 1)
	rig.Contains(t, other.ReadFile("daemon.log"), "reins pair")
	rig.Contains(t, m.Must("search", "first"), id)
	m.Must("audit", "verify")
}

func TestCopy_AgentsGoOnWithPostgres(t *testing.T) {
	m := startSplit(rig.New(t))
	url := pg.Database(t)
	id := m.Run("haystack " + m.Model.Script(shellStep("echo ran >> count"), model.Reply(model.Text("the end"))))
	ask, agent := m.AwaitAsk(id), m.Agent(id)
	head := m.Must("audit", "verify")
	rig.Contains(t, m.Expect(1, "db", "copy", url).Stderr, "Stop the hub first")
	m.hub.Signal(syscall.SIGTERM)
	rig.Contains(t, m.Must("db", "copy", url), "1 session")
	for _, forgetful := range [][]string{{"hub", "--listen", m.Addr}, {"db", "backup", "stale.db"}} {
		rig.Contains(t, m.Expect(1, forgetful...).Stderr, "was moved to PostgreSQL")
	}
	testkit.Check(t, os.Remove(filepath.Join(m.Home, ".reins", "hub.db")))

	m.hub = m.Hub("--db", url)
	m.Must("approve", ask.ID)
	m.Wait(id, 0)
	testkit.Same(t, "the messages", m.Texts(id, api.EventMessage), []string{"the end"})
	testkit.Same(t, "the agent's process", m.Agent(id), agent)
	testkit.Same(t, "how often the command ran", m.ReadFile("work/count"), "ran\n")
	rig.Contains(t, m.Must("search", "haystack"), id)
	m.Must("audit", "verify", "--head", head)
	rig.Contains(t, m.Must("db", "backup", "--db", url, "saved.db"), "1 session")

	m.Must("send", id, "unsaved")
	m.Wait(id, 0)
	m.hub.Kill()
	restored := pg.Database(t)
	m.Must("db", "restore", "saved.db", "--db", restored, "--replaces", url)
	m.Hub("--db", restored)
	rig.Contains(t, strings.Join(m.Notices(id, api.NoticeRestored), "|"), "This log went on to event")
	m.Must("send", id, "restored")
	m.Wait(id, 0)
	testkit.Same(t, "the conversation", heard(m.Machine, "haystack", "unsaved", "restored"), []string{"haystack", "unsaved", "restored"})
}

func TestRetention_TakesWhatIsOldAndAtRest(t *testing.T) {
	d := newDesk(t)
	database := pg.Location(t)
	d.Env = append(d.Env, "REINS_DB="+database)
	d.WriteFile(".reins/config.toml", "[hub]\nkeep = \"30d\"\n[host]\npark_after = \"100ms\"\n")
	m := startSplit(d.Machine)
	ended, parked, recent := d.finished("needle"), d.finished("needle"), d.finished("needle")
	waiting := d.Run("--ask-timeout", "1h", d.calls(shellCall("touch allowed")))
	ask := d.AwaitAsk(waiting)
	d.stopped(ended)
	d.parked(parked)
	d.parked(recent)

	m.hub.Kill()
	db := testkit.Must(store.Open(database))
	testkit.Check(t, db.Write(func(tx *store.Tx) error {
		for id, days := range map[string]int{ended: 32, parked: 32, waiting: 32, recent: 28} {
			s := testkit.Must(tx.Session(id))
			s.UpdatedAt = s.UpdatedAt.AddDate(0, 0, -days)
			tx.SaveSession(s)
		}
		return nil
	}))
	testkit.Check(t, db.Close())
	d.Hub()

	d.later(func(d desk) {
		testkit.Eventually(d.T, "the hub's first sweep", func() bool { return strings.Contains(d.ReadFile("daemon.log"), "older than hub.keep") })
		d.same("sessions left", len(rig.JSON[[]api.Session](d.Machine, "ls")), 2)
		found := d.Must("search", "needle")
		d.same("what a search finds", []bool{strings.Contains(found, ended), strings.Contains(found, parked), strings.Contains(found, recent)}, []bool{false, false, true})
		d.Must("approve", ask.ID)
		d.Wait(waiting, 0)
		d.same("the call that waited ran", d.Exists("work/allowed"), true)
		d.sent(d.turn(recent, "AGAIN"), 1, "needle", "AGAIN")
		d.Must("audit", "verify")
	})
}

func TestDatabase_FromANewerReinsIsRefusedUntouched(t *testing.T) {
	m := rig.Bare(t)
	m.Up().Signal(syscall.SIGTERM)
	m.Must("db", "backup", "good.db")
	m.Must("db", "backup", "newer.db")
	refused := func(name string, commands ...[]string) {
		t.Helper()
		path := filepath.Join(m.Home, name)
		db, err := sql.Open("sqlite", path)
		testkit.Check(t, err)
		_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
		testkit.Check(t, err)
		// As a killed process leaves it: the last write is only in the write-ahead log.
		main, log := m.ReadFile(name), m.ReadFile(name+"-wal")
		testkit.Check(t, db.Close())
		if m.WriteFile(name, main); log != "" {
			m.WriteFile(name+"-wal", log)
		}
		for _, args := range commands {
			rig.Contains(t, m.Expect(1, args...).Stderr, filepath.Base(name), "from a newer reins", "upgrade")
			if m.ReadFile(name) != main || m.ReadFile(name+"-wal") != log {
				t.Fatalf("reins %q changed %s", args, name)
			}
		}
	}
	up, hub := []string{"up", "--listen", m.Addr}, []string{"hub", "--listen", m.Addr}
	refused("work/newer.db", []string{"db", "restore", "newer.db"}, append(hub, "--db", "newer.db"))
	refused(".reins/host.db", up, []string{"host"})
	refused(".reins/hub.db", up, hub, []string{"db", "backup", "x.db"}, []string{"db", "restore", "good.db"}, []string{"db", "copy", "postgres://" + m.Addr + "/none"})
}
