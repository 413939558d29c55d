package e2e_test

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// audited returns rows, oldest first, as their kind, action, and who or what decided.
func (d desk) audited(filters ...string) (rows []string) {
	d.T.Helper()
	for line := range strings.Lines(d.Must(append([]string{"audit", "export"}, filters...)...)) {
		var r api.AuditRow
		testkit.Check(d.T, json.Unmarshal([]byte(line), &r))
		rows = append(rows, strings.Join(strings.Fields(r.Kind+" "+r.Action+" "+r.By+" "+r.Rule), " "))
	}
	return rows
}

// checkExport follows docs/audit.md, with none of reins' code, and returns the head.
func (d desk) checkExport() string {
	d.T.Helper()
	sum := func(format string, args ...any) string {
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, format, args...)))
	}
	n, before := 0, ""
	for line := range strings.Lines(d.Must("audit", "export")) {
		var r api.AuditRow
		testkit.Check(d.T, json.Unmarshal([]byte(line), &r))
		n++
		before = sum("%s\n%d\n%d\n%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s", before, n, r.At.UnixMilli(),
			r.Kind, r.Action, r.By, r.Device, r.Token, r.Rule, r.Host, r.Session, r.Tool, r.Subject, r.InputHash)
		if r.Hash != before || r.Input != nil && r.InputHash != sum("%s\n%s", r.Salt, []byte(r.Input)) {
			d.T.Fatalf("this row is not as documented: %s", line)
		}
	}
	return fmt.Sprintf("%d:%s", n, before)
}

// inHubFiles reports whether the database or its log has the text.
func (d desk) inHubFiles(text string) bool {
	return strings.Contains(d.ReadFile(".reins/hub.db")+d.ReadFile(".reins/hub.db-wal"), text)
}

func TestAudit_RecordsASessionAndErasesIt(t *testing.T) {
	// No other word starts like it, so the search index, which shares prefixes, holds it whole.
	const secret = "zqxsecretword"
	d := newDesk(t)
	d.Up("--db", filepath.Join(d.Home, ".reins/hub.db")) // whichever engine the other tests are on
	d.setPolicy(shellRule("no-marks", "deny", "touch forbidden *") + shellRule("careful", "ask", "touch careful *"))
	other := d.finished(d.calls(shellCall("touch forbidden keptword")))
	id := d.Run("--title", secret, d.calls(
		shellCall("touch forbidden "+secret+" '<é&\u2028>'"), shellCall("touch careful "+secret), shellCall("touch plain "+secret)))
	ask := d.AwaitAsk(id)
	d.Must("deny", ask.ID, "-m", "not "+secret+"\u0085\x7f")
	d.Must("approve", d.AwaitAsk(id).ID, "--similar", "session", "--yes")
	d.Wait(id, 0)
	d.Must("set", id, "--mode", "acceptEdits")

	rows := []string{
		"mode default owner", "verdict deny no-marks", "verdict ask careful", "answer deny owner careful",
		"verdict agent", "answer allow owner", "grant create owner", "mode acceptEdits owner",
	}
	d.same("the session's rows", d.audited("--session", id[:6]), rows)
	d.same("by a rule", d.audited("--rule", "careful", "--by", "owner"), rows[3:4])
	d.same("denied calls", len(d.audited("--kind", "verdict", "--action", "deny", "--since", "1h", "--host", d.Session(id).Host)), 2)
	d.same("rows from before", len(d.audited("--until", "1h")), 0)
	answer := rig.JSON[[]api.AuditRow](d.Machine, "audit", "--kind", "answer", "--action", "deny")[0]
	d.same("the answer's row", []string{answer.Subject, answer.Tool, answer.Summary}, []string{ask.ID, "Bash", "touch careful " + secret})
	rig.Contains(t, string(answer.Input), "not "+secret)
	rig.Contains(t, d.Must("audit"), "owner ("+answer.Device+")", "touch plain")
	head := d.Must("audit", "verify")
	d.same("the head of the export", d.checkExport(), head)

	rig.Contains(t, d.Must("search", secret), id)
	d.same("the text is in the files", d.inHubFiles(secret[1:]), true)
	d.Must("rm", id)
	testkit.Eventually(t, "the text to be gone from the files", func() bool { return !d.inHubFiles(secret[1:]) })
	d.same("its rows afterwards", d.audited("--session", id[:6]), append(rows, "grant remove owner", "removal remove owner"))
	if export := d.Must("audit", "export", "--session", id); strings.Contains(export, `"salt"`) || strings.Contains(export, secret) {
		t.Errorf("the export still has inputs:\n%s", export)
	}
	d.same("the head afterwards", d.Must("audit", "verify", "--head", head), d.checkExport())
	rig.Contains(t, d.Must("search", "keptword"), other)
	rig.Contains(t, d.Must("audit", "--session", other), "keptword")
	rig.Contains(t, d.Must("usage"), id, "(removed)")
}

func TestAudit_RecordsTimeOutsAndTheAgentsOwnMode(t *testing.T) {
	d := upDesk(t)
	plan := model.Tool("EnterPlanMode", map[string]any{})
	id := d.finished("--ask-timeout", "0", d.calls(shellCall("touch made"), plan))
	d.same("the rows", d.audited("--session", id), []string{"mode default owner", "verdict agent", "answer expired", "verdict agent", "mode plan"})

	d.stopped(id)
	d.Must("set", id, "--mode", "acceptEdits")
	d.same("the last mode", d.audited("--kind", "mode")[2:], []string{"mode acceptEdits owner"})
}

func TestAudit_NamesWhatWasTamperedWith(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Env = append(d.Env, "REINS_DB=") // SQLite, whose file is altered below
	d.Hub()
	d.Join(d.Addr)
	token := rig.JSON[api.Token](d.Machine, "token", "create", "ci")
	d.Must("token", "revoke", token.ID)
	d.setPolicy("")
	d.same("the rows", d.audited(), []string{
		"token create owner", "token invite owner", "pairing invite owner", "pairing pair owner",
		"token create owner", "token revoke owner", "policy set owner",
	})
	d.same("a secret is in the audit", strings.Contains(d.Must("audit", "export"), token.Secret), false)
	head := d.Must("audit", "verify")
	d.Expect(1, "audit", "verify", "--head", "6:nonsense")

	db, err := sql.Open("sqlite", filepath.Join(d.Home, ".reins/hub.db")+"?_pragma=busy_timeout(10000)")
	testkit.Check(t, err)
	defer db.Close()
	for _, step := range [][2]string{
		{`DELETE FROM audit WHERE n = 7`, "Row 7 is missing"},
		{`UPDATE audit_head SET n = 6, hash = (SELECT hash FROM audit WHERE n = 6)`, "Row 7 is missing"},
		{`UPDATE audit_inputs SET input = 'not JSON' WHERE n = 4`, "Row 4 has an input that was altered"},
		{`UPDATE audit SET actor = 'somebody' WHERE n = 3`, "Row 3 was altered"},
		{`DELETE FROM audit WHERE n = 2`, "Row 2 is missing"},
	} {
		_, err := db.Exec(step[0])
		testkit.Check(t, err)
		rig.Contains(t, d.Expect(1, "audit", "verify", "--head", head).Stderr, step[1])
	}
	rig.Contains(t, d.Must("audit"), "somebody")
}
