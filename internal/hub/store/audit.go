package store

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
)

// Actor is a person, on one device. Its zero value is nobody.
type Actor struct {
	User   string `json:"user"`
	Device string `json:"device"`
	Token  string `json:"token"`
}

// Audit numbers a row, chains it and stores it. The input is kept unless the
// row's session is gone. No other member may hold a control character.
func (tx *Tx) Audit(row api.AuditRow, input any) {
	head, err := tx.AuditHead()
	tx.Fail(err)
	// Numbered past any row that was slipped in: that breaks the chain for good, and not the hub.
	tx.Fail(tx.sql.Get([]any{&row.N}, `SELECT coalesce(max(n), 0) FROM audit`))
	row.N = max(row.N, head.N) + 1
	row.Salt, row.Input = ids.Secret(), stable(tx.encode(input))
	row.InputHash = inputHash(row)
	row.Hash = rowHash(head.Hash, row)

	tx.tx.Exec(`INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`, row.N, row.At.UnixMilli(),
		row.Kind, row.Action, row.By, row.Device, row.Token, row.Rule, row.Host, row.Session, row.Tool, row.Subject, row.InputHash, row.Hash)
	tx.tx.Exec(`INSERT INTO audit_inputs SELECT $1, $2, $3 WHERE $4 = '' OR EXISTS (SELECT 1 FROM sessions WHERE id = $4)`,
		row.N, row.Salt, []byte(row.Input), row.Session)
	tx.tx.Exec(`INSERT INTO audit_head VALUES (1, $1, $2) ON CONFLICT (id) DO UPDATE SET n = $1, hash = $2`, row.N, row.Hash)
}

// AuditHead returns the end of the chain, as it is stored.
func (r Reader) AuditHead() (head Head, err error) {
	var n string
	if err = r.sql.Get([]any{&n, &head.Hash}, `SELECT n, hash FROM audit_head WHERE id = 1`); errors.Is(err, ErrNotFound) {
		return Head{}, nil
	}
	head.N = integer(n)
	return head, err
}

// integer is 0 for anything else. SQLite lets any value into any column, and an altered row must still be read to be named.
func integer(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}

// AuditRow is a row as it is stored.
type AuditRow struct {
	api.AuditRow
	Erasable bool // the chain has the removal of its session
}

// AuditFilter selects rows. Its zero value selects all, newest first.
type AuditFilter struct {
	Kind, Action, Session, Host, Rule string
	By                                string // a user, or a token's name or id
	Since, Until                      time.Time
	Oldest                            bool  // first
	After                             int64 // in that order
}

// AuditPage returns rows, fewer than the limit among large ones, and whether more follow.
func (r Reader) AuditPage(f AuditFilter, limit int) (rows []AuditRow, more bool, err error) {
	where, args := []string{"TRUE"}, []any{limit + 1}
	narrow := func(given bool, condition string, value any) {
		if given {
			args = append(args, value)
			where = append(where, fmt.Sprintf(condition, "$"+strconv.Itoa(len(args))))
		}
	}
	narrow(f.Kind != "", "a.kind = %s", f.Kind)
	narrow(f.Action != "", "a.action = %s", f.Action)
	narrow(f.Session != "", "a.session = %s", f.Session)
	narrow(f.Host != "", "a.host = %s", f.Host)
	narrow(f.Rule != "", "a.rule = %s", f.Rule)
	narrow(f.By != "", "%s IN (a.actor, a.device, a.token)", f.By)
	narrow(!f.Since.IsZero(), "a.at >= %s", f.Since.UnixMilli())
	narrow(!f.Until.IsZero(), "a.at < %s", f.Until.UnixMilli())
	narrow(f.After != 0 && f.Oldest, "a.n > %s", f.After)
	narrow(f.After != 0 && !f.Oldest, "a.n < %s", f.After)
	order := "DESC"
	if f.Oldest {
		order = "ASC"
	}

	room := pageBytes
	err = r.sql.Each(func(scanned sqldb.Row) error {
		more = len(rows) == limit || room <= 0
		if more {
			return sqldb.ErrEnough
		}
		var (
			row     AuditRow
			n, salt sql.NullString
			at      string
		)
		err := scanned.Scan(&n, &at, &row.Kind, &row.Action, &row.By, &row.Device, &row.Token, &row.Rule, &row.Host, &row.Session,
			&row.Tool, &row.Subject, &row.InputHash, &row.Hash, &salt, (*[]byte)(&row.Input), &row.Erasable)
		row.N, row.At, row.Salt = integer(n.String), time.UnixMilli(integer(at)).UTC(), salt.String
		rows, room = append(rows, row), room-len(row.Input)
		return err
	}, `SELECT a.*, i.salt, i.input, EXISTS (SELECT 1 FROM audit r WHERE r.session = a.session AND r.kind = 'removal')
		FROM audit a LEFT JOIN audit_inputs i ON i.n = a.n WHERE `+strings.Join(where, " AND ")+` ORDER BY a.n `+order+` LIMIT $1`, args...)
	return rows, more, err
}
