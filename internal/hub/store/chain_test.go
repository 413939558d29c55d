package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

type chain struct {
	*Store
	t *testing.T
}

// newChain has five rows: the second is of the session kept, and the third of one that the fifth removes.
func newChain(t *testing.T) chain {
	s, err := Open(pg.Location(t))
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, s.Close()) })
	c := chain{s, t}
	c.do(func(tx *Tx) {
		tx.AddHost(&Host{Host: api.Host{ID: "h"}}, "secret")
		for _, id := range []string{"kept", "gone"} {
			tx.AddSession(&Session{Session: api.Session{ID: id, Host: "h"}}, Instructions{})
		}
		for _, session := range []string{"", "kept", "gone", ""} {
			tx.Audit(api.AuditRow{At: time.Now(), Kind: api.AuditVerdict, Action: "deny", Session: session}, "input")
		}
		tx.RemoveSession("gone")
		tx.Audit(api.AuditRow{At: time.Now(), Kind: api.AuditRemoval, Session: "gone"}, "input")
	})
	return c
}

func (c chain) do(fn func(*Tx)) {
	c.t.Helper()
	testkit.Check(c.t, c.Write(func(tx *Tx) error { fn(tx); return nil }))
}

func (c chain) exec(statements string) {
	c.t.Helper()
	c.do(func(tx *Tx) {
		for statement := range strings.SplitSeq(statements, ";") {
			tx.tx.Exec(statement)
		}
	})
}

func (c chain) grow(n int) {
	c.do(func(tx *Tx) {
		for i := range n {
			tx.Audit(api.AuditRow{At: time.Now(), Kind: api.AuditToken}, i)
		}
	})
}

func (c chain) expect(earlier Head, bad int64, problem string) Head {
	c.t.Helper()
	got, err := c.VerifyAudit(c.t.Context(), earlier)
	testkit.Check(c.t, err)
	if got.OK != (bad == 0) || got.BadRow != bad || !strings.Contains(got.Problem, problem) || bad > 0 && got.Rows != bad-1 {
		c.t.Fatalf("got %+v, want the row %d and %q", got, bad, problem)
	}
	head, ok := ParseHead(got.Head)
	if !ok {
		c.t.Fatalf("the head %q cannot be read", got.Head)
	}
	return head
}

func TestChain_NamesTheFirstBadRow(t *testing.T) {
	type fault struct {
		sql     string
		row     int64
		problem string
	}
	faults := []fault{
		{`UPDATE audit SET at = at + 1 WHERE n = 2`, 2, "altered"},
		{`UPDATE audit SET kind = 'verdictd', action = 'eny' WHERE n = 2`, 2, "altered"},
		{`UPDATE audit SET n = 9 WHERE n = 2`, 2, "missing"},
		{`UPDATE audit SET n = 0 WHERE n = 2`, 1, "not of the chain"},
		{`DELETE FROM audit WHERE n = 1`, 1, "missing"},
		{`DELETE FROM audit WHERE n IN (2, 4)`, 2, "missing"},
		{`UPDATE audit_inputs SET input = '"other"' WHERE n = 2`, 2, "input that was altered"},
		{`UPDATE audit_inputs SET salt = '' WHERE n = 2`, 2, "input that was altered"},
		{`INSERT INTO audit_inputs VALUES (3, 'salt', '"forged"')`, 3, "input that was altered"},
		{`DELETE FROM audit_inputs WHERE n = 4`, 4, "lost its input"},
		{`DELETE FROM audit_inputs WHERE n = 2; DELETE FROM sessions; INSERT INTO removed_sessions VALUES ('kept', 99)`, 2, "lost its input"},
		{`DELETE FROM audit_head`, 1, "past the stored head"},
		{`UPDATE audit_head SET n = 4`, 4, "stored head"},
		{`UPDATE audit_head SET hash = 'x'`, 5, "stored head"},
	}
	for column := range strings.FieldsSeq("at kind action actor device token rule host session tool subject input_hash hash") {
		if column == "at" && pg.Chosen() { // only SQLite lets text into a column of numbers
			continue
		}
		faults = append(faults, fault{fmt.Sprintf(`UPDATE audit SET %s = 'x' WHERE n = 2`, column), 2, "altered"})
	}
	for _, f := range faults {
		t.Run(f.sql, func(t *testing.T) {
			c := newChain(t)
			c.expect(Head{}, 0, "")
			c.exec(f.sql)
			c.expect(Head{}, f.row, f.problem)
			c.grow(1) // the hub goes on working
		})
	}
}

func TestChain_ACutTailStaysSeen(t *testing.T) {
	c := newChain(t)
	c.grow(2100) // over several pages
	c.expect(Head{}, 0, "")
	c.exec(`DELETE FROM audit WHERE n > 2100`)
	c.expect(Head{}, 2101, "2105 rows")
	c.grow(1)
	c.expect(Head{}, 2101, "missing")
}

func TestChain_OnlyAnEarlierHeadShowsARewrite(t *testing.T) {
	c := newChain(t)
	c.grow(2)
	kept := c.expect(Head{}, 0, "")
	c.grow(1)
	c.expect(kept, 0, "")

	c.exec(`DELETE FROM audit WHERE n > 5; DELETE FROM audit_inputs WHERE n > 5; UPDATE audit_head SET n = 5, hash = (SELECT hash FROM audit WHERE n = 5)`)
	c.expect(Head{}, 0, "")
	c.expect(kept, 6, "missing")
	c.grow(3)
	c.expect(Head{}, 0, "")
	c.expect(kept, 7, "rewritten")
}

func TestAuditPage_EndsEarlyAmongLargeRows(t *testing.T) {
	c := newChain(t)
	c.do(func(tx *Tx) {
		for range 6 {
			tx.Audit(api.AuditRow{At: time.Now(), Kind: api.AuditPolicy}, strings.Repeat("x", 1<<20))
		}
	})
	rows, more, err := c.AuditPage(AuditFilter{}, 100)
	testkit.Check(t, err)
	if len(rows) != 4 || !more || rows[0].N != 11 {
		t.Errorf("got %d rows, and more is %t", len(rows), more)
	}
	c.expect(Head{}, 0, "")
}
