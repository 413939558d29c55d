package store

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/api"
)

// rowHash and inputHash are stated in docs/audit.md, and can never change.
func rowHash(before string, r api.AuditRow) string {
	return hex.EncodeToString(Hash(strings.Join([]string{
		before, strconv.FormatInt(r.N, 10), strconv.FormatInt(r.At.UnixMilli(), 10),
		r.Kind, r.Action, r.By, r.Device, r.Token, r.Rule, r.Host, r.Session, r.Tool, r.Subject, r.InputHash,
	}, "\n")))
}

func inputHash(r api.AuditRow) string {
	return hex.EncodeToString(Hash(r.Salt + "\n" + string(r.Input)))
}

// stable escapes what json.Marshal leaves but a terminal must not get, so that an export has the very bytes that were hashed.
func stable(doc []byte) []byte {
	out := make([]byte, 0, len(doc))
	for _, r := range string(doc) {
		if r >= 0x7f && r <= 0x9f {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// Head is the end of the chain at some time. That of an empty chain is zero.
type Head struct {
	N    int64
	Hash string
}

func (h Head) String() string { return strconv.FormatInt(h.N, 10) + ":" + h.Hash }

// ParseHead reads what [Head.String] wrote.
func ParseHead(s string) (_ Head, ok bool) {
	n, hash, found := strings.Cut(strings.ToLower(strings.TrimSpace(s)), ":")
	sum, err := hex.DecodeString(hash)
	head := Head{integer(n), hash}
	return head, found && err == nil && (head.N > 0 && len(sum) == 32 || n == "0" && hash == "")
}

// VerifyAudit walks the chain while it grows, and stops at the first fault. The chain must pass through earlier.
func (r Reader) VerifyAudit(ctx context.Context, earlier Head) (api.AuditCheck, error) {
	var sound Head
	fault := func(n int64, format string, args ...any) (api.AuditCheck, error) {
		return api.AuditCheck{
			Rows: sound.N, Head: sound.String(), BadRow: n,
			Problem: fmt.Sprintf("Row %d ", n) + fmt.Sprintf(format, args...),
		}, nil
	}
	stored, err := r.AuditHead()
	if err != nil {
		return api.AuditCheck{}, err
	}
	for more := true; more; {
		var rows []AuditRow
		rows, more, err = r.AuditPage(AuditFilter{Oldest: true, After: sound.N}, 1000)
		// Read after the rows, the head is never behind them.
		latest, headErr := r.AuditHead()
		if err := cmp.Or(err, headErr, ctx.Err()); err != nil {
			return api.AuditCheck{}, err
		}
		for _, row := range rows {
			switch n := sound.N + 1; {
			case row.N > n:
				return fault(n, "is missing.")
			case row.N < n:
				return fault(n, "has a row in its place that is not of the chain.")
			case row.Hash != rowHash(sound.Hash, row.AuditRow):
				return fault(n, "was altered, or else the one before it was, with its hash.")
			case row.Salt == "" && row.Input == nil && !row.Erasable:
				return fault(n, "has lost its input, and not by the removal of its session.")
			case (row.Salt != "" || row.Input != nil) && row.InputHash != inputHash(row.AuditRow):
				return fault(n, "has an input that was altered.")
			case n > latest.N:
				return fault(n, "lies past the stored head: it was added from outside, or the head was altered.")
			case n == stored.N && row.Hash != stored.Hash:
				return fault(n, "does not match the stored head: one of the two was altered.")
			case n == earlier.N && row.Hash != earlier.Hash:
				return fault(n, "does not match the head that was given: "+
					"the chain was rewritten at or before it, or that head is of another hub.")
			}
			sound = Head{row.N, row.Hash}
		}
	}
	if last := max(stored.N, earlier.N); sound.N < last {
		return fault(sound.N+1, "is missing, and all after it: the chain had %d rows.", last)
	}
	return api.AuditCheck{OK: true, Rows: sound.N, Head: sound.String()}, nil
}
