package httpapi

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// auditRoutes list, export and verify the audit.
type auditRoutes struct {
	store store.Reader
	log   *slog.Logger
}

// AuditFilters choose rows of the audit. It is exported because huma reads no other embedded struct.
type AuditFilters struct {
	Kind    string    `query:"kind" enum:"verdict,answer,policy,grant,mode,pairing,token,user,worktree,undo,keys,preview,background,removal,restore"`
	Action  string    `query:"action" maxLength:"100"`
	Session string    `query:"session" maxLength:"100" doc:"Also one that has been removed."`
	Host    string    `query:"host" maxLength:"200"`
	Rule    string    `query:"rule" maxLength:"500"`
	By      string    `query:"by" maxLength:"200" doc:"A user, or a token's name or id."`
	Since   time.Time `query:"since"`
	Until   time.Time `query:"until" doc:"Rows before this."`
}

type auditQuery struct {
	Paged
	AuditFilters
	Order string `query:"order" default:"newest" enum:"newest,oldest"`
}

func (g auditRoutes) register(r *router) {
	handle(r, operation(Admin, "listAudit", "GET /audit", "List the audit's rows"),
		func(_ context.Context, in *auditQuery) (api.Page[api.AuditRow], error) {
			filter, err := g.auditFilter(in.AuditFilters)
			if err != nil {
				return api.Page[api.AuditRow]{}, err
			}
			filter.Oldest, filter.After = in.Order == "oldest", in.After
			rows, more, err := g.store.AuditPage(filter, in.Limit)
			p := page(rows, in.Limit, func(row store.AuditRow) (api.AuditRow, int64) { return ledger.Present(row.AuditRow), row.N })
			if more {
				p.Next = strconv.FormatInt(rows[len(rows)-1].N, 10)
			}
			return p, err
		})

	g.registerExport(r)

	handle(r, operation(Admin, "verifyAudit", "GET /audit/verify", "Walk the audit's chain"),
		func(ctx context.Context, in *struct {
			Head string `query:"head" maxLength:"100" doc:"From an earlier check. The chain must still pass through it."`
		},
		) (api.AuditCheck, error) {
			head, ok := store.ParseHead(in.Head)
			if !ok && in.Head != "" {
				return api.AuditCheck{}, problem.New(api.CodeInvalid,
					"A head is a row's number, a colon and 64 hex digits, as `reins audit verify` prints it.")
			}
			return g.store.VerifyAudit(ctx, head)
		})
}

func (g auditRoutes) auditFilter(q AuditFilters) (f store.AuditFilter, err error) {
	f = store.AuditFilter{Kind: q.Kind, Action: q.Action, Rule: q.Rule, By: q.By, Since: q.Since, Until: q.Until}
	if q.Session != "" {
		if f.Session, err = ledger.Resolve(g.store, store.KindSession, q.Session, store.KindRemoved); err != nil {
			return f, err
		}
	}
	if q.Host == "" {
		return f, nil
	}
	hosts, err := g.store.AllHosts()
	if err != nil {
		return f, err
	}
	host, err := fleet.Pick(hosts, q.Host)
	if err == nil {
		f.Host = host.ID
	}
	return f, err
}
