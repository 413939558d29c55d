package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/hub/store"
)

// The inputs of rows are stored for ever, so only add members. An answer's is the [api.Ask], and a grant's the [api.Grant].
type (
	// VerdictInput is what the gate judged.
	VerdictInput struct {
		Call   gate.Call `json:"call"`
		Digest string    `json:"digest,omitempty"`
		Reason string    `json:"reason,omitempty"`
	}
	policyInput struct {
		Revision int64  `json:"revision"`
		Rules    int    `json:"rules"`
		Text     string `json:"text"`
	}
	modeInput struct {
		From string `json:"from,omitempty"` // absent at a session's start
		To   string `json:"to"`
	}
	accessInput struct {
		Name      string          `json:"name,omitempty"`
		Kind      api.TokenKind   `json:"kind,omitempty"`
		InvitedBy string          `json:"invited_by,omitempty"` // a token's id
		User      string          `json:"user,omitempty"`
		Role      api.Role        `json:"role,omitempty"`
		From      api.Role        `json:"from,omitempty"` // the role before
		ExpiresAt *time.Time      `json:"expires_at,omitempty"`
		Scope     *api.TokenScope `json:"scope,omitempty"`

		Set map[string]string `json:"set,omitempty"` // of a host's settings
	}
)

func (c Caller) actor() store.Actor {
	return store.Actor{User: c.Token.User, Device: c.Token.Name, Token: c.Token.ID}
}

// record appends a row to the audit. Whatever a session said or did belongs in the input, which alone can be erased.
func record(tx *store.Tx, by store.Actor, row api.AuditRow, input any) {
	row.At, row.By, row.Device, row.Token = orNow(row.At), by.User, by.Device, by.Token
	row.Action, row.Rule, row.Tool = Name(row.Action), printable(row.Rule, 200), Name(row.Tool)
	tx.Audit(row, input)
}

// orNow keeps a host's time unless it makes no sense.
func orNow(at time.Time) time.Time {
	if at.Year() < 2000 || at.Year() > 9000 {
		return Now()
	}
	return at
}

// recordVerdict writes a row in a host's words, but never in a person's name.
func recordVerdict(tx *store.Tx, run *store.Run, j *agent.Judged) {
	record(tx, store.Actor{}, api.AuditRow{
		At: j.At, Kind: api.AuditVerdict, Action: string(j.Verdict.Action), Rule: j.Verdict.Rule, Host: run.Host, Session: run.Session,
		Tool: j.Call.Tool,
	}, VerdictInput{Call: j.Call, Digest: j.Digest, Reason: j.Verdict.Reason})
}

func (list askList) recordAnswer(by store.Actor, action string, ask *api.Ask) {
	row := api.AuditRow{Kind: api.AuditAnswer, Action: action, Rule: ask.Rule, Host: list.s.Host, Session: list.s.ID, Subject: ask.ID}
	if ask.Tool != nil {
		row.Tool = ask.Tool.Name
	}
	record(list.tx, by, row, ask)
}

func (sc settingChanges) recordMode(by store.Actor, from, to string) {
	record(sc.tx, by, api.AuditRow{Kind: api.AuditMode, Action: to, Host: sc.s.Host, Session: sc.s.ID}, modeInput{From: from, To: to})
}

// Present returns a row as the API shows it.
func Present(row api.AuditRow) api.AuditRow {
	switch {
	case len(row.Input) == 0:
	case json.Valid(row.Input):
		row.Summary = printable(summary(row), 300)
	default: // it was altered, and must not hide the rows around it
		row.Input, _ = json.Marshal(string(row.Input))
	}
	return row
}

func inputOf[T any](row api.AuditRow) (input T) {
	_ = json.Unmarshal(row.Input, &input) // a summary does with what there is
	return input
}

func summary(row api.AuditRow) string {
	switch row.Kind {
	case api.AuditVerdict:
		return inputOf[VerdictInput](row).Call.Summary()
	case api.AuditAnswer:
		ask := inputOf[api.Ask](row)
		switch {
		case len(ask.Questions) > 0 && ask.Answer != nil:
			return ask.Questions[0].Prompt + " " + summarise(&ask)
		case len(ask.Questions) > 0:
			return ask.Questions[0].Prompt
		case ask.Kind != api.AskPlan && ask.Tool != nil:
			return cmp.Or(ask.Tool.Command, ask.Tool.Path, ask.Tool.Summary)
		}
		return strings.TrimLeft(ask.Plan, "# \n")
	case api.AuditPolicy:
		if row.Host != "" {
			return fmt.Sprintf("the host's own file, rules: %d", len(inputOf[api.HostPolicy](row).Rules))
		}
		in := inputOf[policyInput](row)
		return fmt.Sprintf("revision %d, rules: %d", in.Revision, in.Rules)
	case api.AuditGrant:
		grant := inputOf[api.Grant](row)
		var covers []string
		for _, m := range grant.Covers {
			covers = append(covers, m.Text())
		}
		return string(grant.Scope) + ": " + strings.Join(covers, "; ")
	case api.AuditWorktree:
		if row.Session != "" {
			return inputOf[landingInput](row).summary()
		}
		return inputOf[api.Release](row).Path
	case api.AuditUndo:
		return inputOf[undoInput](row).summary()
	case api.AuditKeys:
		return inputOf[keysInput](row).summary()
	case api.AuditPreview:
		return inputOf[previewInput](row).summary()
	case api.AuditBackground:
		return inputOf[stopInput](row).summary()
	case api.AuditSchedule:
		return inputOf[scheduleInput](row).summary()
	case api.AuditRestore:
		return inputOf[restoreInput](row).summary()
	case api.AuditMode:
		if from := inputOf[modeInput](row).From; from != "" {
			return "from " + from
		}
		return "at the start"
	}
	return inputOf[accessInput](row).summary()
}

func (in accessInput) summary() string {
	switch {
	case in.User == "":
		return in.Name
	case in.From != "":
		return fmt.Sprintf("%s, from %s to %s", in.User, in.From, in.Role)
	case in.Name != "":
		return fmt.Sprintf("%s (%s), %s", in.User, in.Name, in.Role)
	}
	return fmt.Sprintf("%s, %s", in.User, in.Role)
}
