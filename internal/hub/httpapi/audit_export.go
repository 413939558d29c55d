package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
)

const (
	mediaJSONLines = "application/jsonl"
	exportPageRows = 500
)

// registerExport serves a client that cannot keep an input's bytes through parsing, as a browser cannot. The hash is of those bytes.
func (g auditRoutes) registerExport(r *router) {
	op := operation(Admin, "exportAudit", "GET /audit/export", "Download rows as JSON Lines, oldest first, as `reins audit export` prints them")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "OK", Content: map[string]*huma.MediaType{mediaJSONLines: {Schema: &huma.Schema{Type: "string", Format: "binary"}}},
	}}
	register(r, op, func(_ context.Context, in *AuditFilters) (*huma.StreamResponse, error) {
		filter, err := g.auditFilter(*in)
		if err != nil {
			return nil, err
		}
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			ctx.SetHeader("Content-Type", mediaJSONLines)
			if err := exportAudit(ctx.BodyWriter(), g.store, filter); err != nil {
				g.log.Warn("an export of the audit broke off", "error", err)
				panic(http.ErrAbortHandler) // a part must not pass for the whole
			}
		}}, nil
	})
}

func exportAudit(w io.Writer, db store.Reader, filter store.AuditFilter) error {
	filter.Oldest = true
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for {
		rows, more, err := db.AuditPage(filter, exportPageRows)
		if err != nil {
			return err
		}
		lines.Reset()
		for _, row := range rows {
			if err := encoder.Encode(ledger.Present(row.AuditRow)); err != nil {
				return err
			}
			filter.After = row.N
		}
		if _, err := w.Write(text.CleanJSON(lines.Bytes())); err != nil || !more {
			return err
		}
	}
}
