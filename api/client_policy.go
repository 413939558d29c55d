package api

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Policy returns the hub's.
func (c *Client) Policy(ctx context.Context) (Policy, error) {
	return get[Policy](ctx, c, "/policy", nil)
}

// SetPolicy puts a file in force, or fails with [CodeInvalidPolicy] and leaves
// the old one. A host has it once its [HostPolicy] has reached the revision.
func (c *Client) SetPolicy(ctx context.Context, policy NewPolicy, opts ...WriteOption) (Policy, error) {
	return write[Policy](ctx, c, http.MethodPut, "/policy", policy, opts)
}

// Check has a host judge a call. Nothing runs, and nothing is recorded.
func (c *Client) Check(ctx context.Context, check Check) (Verdict, error) {
	return write[Verdict](ctx, c, http.MethodPost, "/policy/check", check, nil)
}

// ReplayOptions says which past calls to try a draft on.
type ReplayOptions struct {
	Days int // default 30
}

// Replay tries a draft on past calls, and changes nothing.
func (c *Client) Replay(ctx context.Context, draft NewPolicy, opts ReplayOptions) (Replay, error) {
	days := func(r *request) { r.query = params("days", number(int64(opts.Days))) }
	return write[Replay](ctx, c, http.MethodPost, "/policy/replay", draft, []WriteOption{days})
}

// Grants lists those in force, oldest first. [Answer.Similar] makes one.
func (c *Client) Grants(ctx context.Context) ([]Grant, error) {
	return list[Grant](ctx, c, "/grants", params(), 0)
}

// RemoveGrant ends a grant.
func (c *Client) RemoveGrant(ctx context.Context, id string) error {
	return c.remove(ctx, at("grants", id), nil)
}

// AuditQuery selects rows. Its zero value selects all, newest first.
type AuditQuery struct {
	Kind, Action, Session, Host, Rule string

	By           string // a user, or a token's name or id
	Since, Until time.Time
	Oldest       bool // first
	Limit        int  // at most this many
}

// Audit reads the audit a page at a time. An error is the last thing yielded.
func (c *Client) Audit(ctx context.Context, q AuditQuery) iter.Seq2[AuditRow, error] {
	query := params("kind", q.Kind, "action", q.Action, "session", q.Session, "host", q.Host, "rule", q.Rule, "by", q.By,
		"since", moment(q.Since), "until", moment(q.Until))
	if q.Oldest {
		query.Set("order", "oldest")
	}
	return pages[AuditRow](ctx, c, "/audit", query, q.Limit)
}

// VerifyAudit walks the chain, which must pass through head, the [AuditCheck.Head]
// of an earlier check, unless that is empty. A broken chain is no error.
func (c *Client) VerifyAudit(ctx context.Context, head string) (AuditCheck, error) {
	return get[AuditCheck](ctx, c, "/audit/verify", params("head", head))
}

// UsageQuery says what usage to sum.
type UsageQuery struct {
	Days int // with today; default 30
}

// Usage sums usage by day and by session.
func (c *Client) Usage(ctx context.Context, q UsageQuery) (Spending, error) {
	return get[Spending](ctx, c, "/usage", params("days", number(int64(q.Days))))
}
