package backup_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/backup"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/ledger/ledgertest"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	wire "github.com/reins/reins/wire/link"
)

var owner = ledger.Caller{Token: api.Token{User: ledger.Owner, Name: "test", Role: api.RoleAdmin}}

// hub has a host, and on it a member that has an open ask, a queued prompt and a message on its way.
type hub struct {
	ledgertest.Ledger
	peer             ledger.Peer
	session, message string
	token            api.Token
	seq              int64
}

func open(t *testing.T, location string) ledgertest.Ledger {
	l := ledgertest.New(testkit.Must(store.Open(location)))
	t.Cleanup(func() { _ = l.Store.Close() }) // a test may have done so
	return l
}

func newHub(t *testing.T, location string) *hub {
	h := &hub{Ledger: open(t, location)}
	h.token = testkit.Must(h.CreateToken(owner, api.NewToken{Name: "script"}))
	pairing := testkit.Must(h.Pair(link.PairRequest{Code: testkit.Must(h.CreatePairCode(owner)).Code, Capabilities: []string{link.Capability}}))
	peer, _, err := h.Connect(pairing.HostID, "g1", nil)
	h.peer = testkit.Must(peer, err)
	h.session = testkit.Must(h.Create(owner, api.NewSession{Prompt: "NUL \x00 and é", SystemPrompt: "s", Mesh: &api.Join{Name: "ann"}},
		func() (ledger.Placement, error) { return ledger.Placement{Host: peer.Host}, nil }))
	h.report(api.Event{Kind: api.EventAsk, Native: "invalid \xff", Ask: &api.Ask{ID: "a", Kind: api.AskPermission}})
	h.message = testkit.Must(h.Tell(ledger.Caller{Token: owner.Token, Key: "k"}, api.NewMessage{To: "ann", Text: "hello"}))
	testkit.Must(h.Store.AddBlob(bytes.NewReader(bytes.Repeat([]byte{0, 0xff}, 600_000)), "x/y", func(tx *store.Tx, b api.Blob) error {
		tx.UseBlob(h.session, b.ID)
		return nil
	}))
	testkit.Must(h.CreateInvite(owner, api.NewInvite{User: "bob", Role: api.RoleAdmin}))
	testkit.Must(h.CreateInvite(owner, api.NewInvite{User: "eve"}))
	return h
}

func (h *hub) report(ev api.Event) {
	h.seq++
	_, _, err := h.Receive(h.peer, []wire.Frame{{
		SessionID: testkit.Must(h.Store.Session(h.session)).Run, Seq: h.seq, Payload: &link.Output{Reports: []agent.Report{{Event: &ev}}},
	}})
	testkit.Must(0, err)
}

// dump returns every row of a file, with the type of each value, and without the copy's own idea of what to leave out.
func dump(path string) (all []string) {
	db := testkit.Must(sql.Open("sqlite", path))
	defer db.Close()
	var names string
	testkit.Must(0, db.QueryRow(`SELECT group_concat(name) FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%'`).Scan(&names))
	for table := range strings.SplitSeq(names, ",") {
		rows := testkit.Must(db.Query(`SELECT * FROM ` + table))
		for rows.Next() {
			row := make([]any, len(testkit.Must(rows.Columns())))
			into := make([]any, len(row))
			for i := range row {
				into[i] = &row[i]
			}
			testkit.Must(0, rows.Scan(into...))
			all = append(all, fmt.Sprintf("%s %x", table, store.Hash(fmt.Sprintf("%#v", row))))
		}
		testkit.Must(0, rows.Err())
	}
	slices.Sort(all)
	return all
}

func TestMove_ThereAndBackChangesNoValue(t *testing.T) {
	t.Parallel()
	dir, url := t.TempDir(), pg.Database(t)
	file, back := filepath.Join(dir, "hub.db"), filepath.Join(dir, "back.db")
	h := newHub(t, file)
	if _, err := backup.Move(t.Context(), file, url); err == nil || !strings.Contains(err.Error(), "has it open") {
		t.Errorf("while the hub runs: %v", err)
	}
	testkit.Must(0, h.Store.Close())
	there := testkit.Must(backup.Move(t.Context(), file, url))
	if _, err := backup.Move(t.Context(), file, url); err == nil || !strings.Contains(err.Error(), "not empty") || strings.Contains(err.Error(), pg.Password) {
		t.Errorf("a second time: %v", err)
	}
	testkit.Same(t, "the counts", testkit.Must(backup.Save(t.Context(), url, back)), there)
	testkit.Same(t, "the rows", dump(back), dump(file))
	testkit.Same(t, "the generation", open(t, url).Store.Generation, h.Store.Generation)
}

func TestMove_LeavesTheTargetEmptyIfItFails(t *testing.T) {
	t.Parallel()
	file, url := filepath.Join(t.TempDir(), "hub.db"), pg.Database(t)
	testkit.Must(0, newHub(t, file).Store.Close())
	db := testkit.Must(sql.Open("sqlite", file))
	testkit.Must(db.Exec(`CREATE TABLE stranger (n BIGINT)`))
	testkit.Must(0, db.Close())
	if _, err := backup.Move(t.Context(), file, url); err == nil || !strings.Contains(err.Error(), "stranger") {
		t.Errorf("got %v", err)
	}
	db = testkit.Must(sql.Open("sqlite", file))
	testkit.Must(db.Exec(`DROP TABLE stranger`))
	testkit.Must(0, db.Close())
	testkit.Must(backup.Move(t.Context(), file, url))
}

func TestSave_IsOfOneMoment(t *testing.T) {
	t.Parallel()
	location, dir := pg.Location(t), t.TempDir()
	h := newHub(t, location)
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for ctx.Err() == nil {
			h.report(api.Event{Kind: api.EventMessage, Text: "more"})
		}
	})
	defer writer.Wait()
	defer stop()
	for i := range 3 {
		file := filepath.Join(dir, fmt.Sprint(i))
		events := testkit.Must(backup.Save(t.Context(), location, file)).Tables["events"]
		testkit.Same(t, "the end of the log", testkit.Must(open(t, file).Store.Session(h.session)).LastSeq, events)
	}
}

func TestRestore_RepeatsNothingAndGivesNoAccessBack(t *testing.T) {
	t.Parallel()
	file := func(t *testing.T) string { return filepath.Join(t.TempDir(), "hub.db") }
	t.Run("in place", func(t *testing.T) {
		database := file(t)
		old, r := restoreAfterRevoking(t, database, database, "")
		testkit.Same(t, "what is left", testkit.Must(filepath.Glob(database+".*")), []string{r.Replaced})
		testkit.Same(t, "the generation that was put aside", open(t, r.Replaced).Store.Generation, old)
	})
	t.Run("on PostgreSQL", func(t *testing.T) {
		from := pg.Database(t)
		old, _ := restoreAfterRevoking(t, from, pg.Database(t), from)
		testkit.Same(t, "the generation that was read", open(t, from).Store.Generation, old)
	})
	t.Run("back from PostgreSQL", func(t *testing.T) {
		from, stale := pg.Database(t), file(t)
		testkit.Check(t, newHub(t, stale).Store.Close())
		testkit.Must(backup.Move(t.Context(), stale, pg.Database(t)))
		restoreAfterRevoking(t, from, stale, from)
	})
}

// beforeTails takes a database back to format 7, whose sessions today's queries cannot read.
const beforeTails = `
	ALTER TABLE sessions ADD COLUMN doc BYTEA;
	UPDATE sessions SET doc = (SELECT d.doc FROM session_docs d WHERE d.session = sessions.id);
	DROP TABLE session_docs;
	ALTER TABLE sessions DROP COLUMN tail;
	ALTER TABLE sessions DROP COLUMN run;
	ALTER TABLE sessions DROP COLUMN received;
	ALTER TABLE sessions DROP COLUMN stamp;
	ALTER TABLE runs DROP COLUMN session;
	ALTER TABLE runs DROP COLUMN stamp;
	DELETE FROM goose_db_version WHERE version_id > 7`

func TestRestore_ReadsWhatWasRevokedInAnOlderFormat(t *testing.T) {
	t.Parallel()
	t.Run("in place", func(t *testing.T) {
		database := filepath.Join(t.TempDir(), "hub.db")
		var was []byte
		_, r := restoreAfterRevoking(t, database, database, "", func() {
			db := testkit.Must(sql.Open("sqlite", database))
			testkit.Must(db.Exec(beforeTails))
			testkit.Check(t, db.Close())
			was = testkit.Must(os.ReadFile(database))
		})
		testkit.Same(t, "what was put aside is as it was", bytes.Equal(testkit.Must(os.ReadFile(r.Replaced)), was), true)
	})
	t.Run("on PostgreSQL", func(t *testing.T) {
		from := pg.Database(t)
		restoreAfterRevoking(t, from, pg.Database(t), from, func() { testkit.Check(t, pg.Exec(from, beforeTails)) })
		testkit.Check(t, pg.Exec(from, `SELECT doc FROM sessions`)) // it was not migrated
	})
}

func restoreAfterRevoking(t *testing.T, from, to, replaces string, meanwhile ...func()) (oldGeneration string, r backup.Restored) {
	dir := t.TempDir()
	saved := filepath.Join(dir, "saved")
	h := newHub(t, from)
	code := testkit.Must(h.CreatePairCode(owner)).Code
	kept := testkit.Must(h.CreateToken(owner, api.NewToken{Name: "kept"}))
	testkit.Must(backup.Save(t.Context(), from, saved))
	testkit.Must(0, h.RevokeToken(owner, h.token.ID))
	testkit.Must(h.RevokeHost(owner, "", h.peer.Host))
	testkit.Must(0, h.RemoveUser(owner, "eve"))
	testkit.Must(h.UpdateUser(owner, "bob", api.UserUpdate{Role: api.RoleViewer}))
	const policy = "[[rule]]\naction = \"deny\"\ntool = \"shell\"\n"
	testkit.Must(0, h.SetPolicy(owner, api.NewPolicy{Text: policy}))
	testkit.Must(0, h.Store.Close())
	for _, step := range meanwhile {
		step()
	}

	r, err := backup.Restore(t.Context(), saved, to, backup.Options{Scratch: dir, Replaces: replaces})
	testkit.Check(t, err)
	testkit.Same(t, "why it is blind", r.Blind, "")
	testkit.Same(t, "the scratch folder", testkit.Must(filepath.Glob(filepath.Join(dir, "*"))), []string{saved})
	l := open(t, to)
	_, tokenErr := l.Store.Token(h.token.ID)
	_, userErr := l.Store.User("eve")
	_, codeErr := l.Pair(link.PairRequest{Code: code})
	testkit.Same(t, "what is refused", []bool{tokenErr != nil, userErr != nil, codeErr != nil, testkit.Must(l.Store.Host(h.peer.Host)).RevokedAt != nil}, []bool{true, true, true, true})
	testkit.Must(l.Store.Token(kept.ID))
	testkit.Same(t, "the role", testkit.Must(l.Store.User("bob")).Role, api.RoleViewer)
	testkit.Same(t, "the policy", testkit.Must(l.Store.Policy()).Text, policy)

	s := testkit.Must(l.Store.Session(h.session))
	testkit.Same(t, "what waits", []int{s.OpenAsks, s.QueuedPrompts, s.Member.Coming, len(testkit.Must(l.Store.RunsWithCommands(h.peer.Host)))}, []int{0, 0, 0, 0})
	testkit.Same(t, "the message", testkit.Must(l.Store.Deliveries(h.message))[0].State, api.MailDead)
	testkit.Same(t, "the audit's fault", testkit.Must(l.Store.VerifyAudit(t.Context(), store.Head{})).Problem, "")
	if l.Store.Generation == h.Store.Generation || l.Store.Generation != r.Generation {
		t.Errorf("the generation was %s, and is %s", h.Store.Generation, l.Store.Generation)
	}
	return h.Store.Generation, r
}

func TestRestore_RefusesToReplaceWhatCannotTellOfTheTimeSince(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"moved", "another"} {
		testkit.Check(t, newHub(t, in(name)).Store.Close())
	}
	testkit.Must(backup.Save(t.Context(), in("moved"), in("saved")))
	testkit.Must(backup.Move(t.Context(), in("moved"), pg.Database(t)))
	for name, want := range map[string]string{"moved": "was moved", "another": "does not go on", "missing": "no such file"} {
		_, err := backup.Restore(t.Context(), in("saved"), in("new"), backup.Options{Scratch: dir, Replaces: in(name)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	testkit.Same(t, "what was made", testkit.Must(filepath.Glob(in("new*"))), nil)
}

func TestRestore_WithoutTheOldDatabaseSignsEverybodyOut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	source, saved := filepath.Join(dir, "source.db"), filepath.Join(dir, "saved")
	h := newHub(t, source)
	testkit.Must(backup.Save(t.Context(), source, saved))
	testkit.Must(0, os.WriteFile(filepath.Join(dir, "damaged"), bytes.Repeat([]byte("junk"), 2000), 0o600))
	testkit.Must(0, newHub(t, filepath.Join(dir, "another")).Store.Close())
	for _, target := range []string{filepath.Join(dir, "damaged"), filepath.Join(dir, "another"), pg.Database(t), filepath.Join(dir, "trusting")} {
		keep := strings.HasSuffix(target, "trusting")
		r := testkit.Must(backup.Restore(t.Context(), saved, target, backup.Options{Scratch: dir, KeepTokens: keep}))
		l := open(t, target)
		if _, err := l.Store.Token(h.token.ID); r.Blind == "" || errors.Is(err, store.ErrNotFound) == keep {
			t.Errorf("%s: blind %q, and the token: %v", target, r.Blind, err)
		}
		testkit.Same(t, "the state", testkit.Must(l.Store.Session(h.session)).State, api.StateEnded)
	}
	testkit.Same(t, "drafts", testkit.Must(filepath.Glob(filepath.Join(dir, "*unfinished*"))), nil)
}

func TestRestore_DoesNotTrustAFileThatWasMoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, saved := filepath.Join(dir, "hub.db"), filepath.Join(dir, "saved.db")
	testkit.Check(t, newHub(t, file).Store.Close())
	testkit.Must(backup.Save(t.Context(), file, saved))
	testkit.Must(backup.Move(t.Context(), file, pg.Database(t)))
	testkit.Same(t, "the file is refused", backup.RefuseMoved(file) != nil, true)
	r := testkit.Must(backup.Restore(t.Context(), saved, file, backup.Options{Scratch: dir}))
	testkit.Same(t, "why nothing later is known", r.Blind, "the hub had moved to PostgreSQL, and there was no --replaces")
	testkit.Check(t, backup.RefuseMoved(file))
}
