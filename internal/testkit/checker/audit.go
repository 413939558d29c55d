package checker

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func sha(values ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(values, "\n"))))
}

// hash is as docs/audit.md states it.
func (r AuditRow) hash(before string) string {
	return sha(before, strconv.FormatInt(r.N, 10), strconv.FormatInt(r.At.UnixMilli(), 10),
		r.Kind, r.Action, r.By, r.Device, r.Token, r.Rule, r.Host, r.Session, r.Tool, r.Subject, r.InputHash)
}

func (j *judge) chain(rows []AuditRow) {
	before := ""
	for i, row := range rows {
		if before = row.hash(before); row.N != int64(i+1) || row.Hash != before || row.InputHash != sha(row.Salt, string(row.Input)) {
			j.breach(Audit, "the chain breaks at row %d", i+1)
			return
		}
	}
}

// audited holds the session's rows against the answers that won and the calls that the agent had a verdict on.
func (j *judge) audited(rows []AuditRow) {
	answers, verdicts := map[string][]string{}, map[string]int{}
	for _, row := range rows {
		var input struct{ Call Tool }
		switch {
		case row.Session != j.ID:
		case row.Kind == "answer":
			answers[row.Subject] = append(answers[row.Subject], row.Device+" "+row.Action)
		case row.Kind == "verdict" && json.Unmarshal(row.Input, &input) == nil:
			verdicts[input.Call.Command]++
		}
	}
	for _, ask := range j.Asks {
		var won []string
		for _, r := range j.winners(ask.ID) {
			won = append(won, r.Device+" "+r.Answer.Decision)
		}
		if !slices.Equal(won, answers[ask.ID]) {
			j.breach(Audit, "%q was won by %q, and has the rows %q", ask.Tool.Command, won, answers[ask.ID])
		}
	}
	for _, n := range j.Notes {
		if n.What == "answer" && verdicts[n.Text] != 1 && (verdicts[n.Text] > 1 || !j.Damaged) {
			j.breach(Audit, "%q has %d verdicts", n.Text, verdicts[n.Text])
		}
	}
}
