package httpapi

import (
	"cmp"
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/imports"
	"github.com/reins/reins/internal/link"
)

// transcriptRoutes list and import the conversations that Claude Code has kept on hosts.
type transcriptRoutes struct {
	loader
	fleet    *fleet.Fleet
	catalog  imports.Catalog
	importer imports.Importer
}

func (g transcriptRoutes) register(r *router) {
	handle(r, operation(Operator, "listTranscripts", "GET /transcripts",
		"Ask a host for the conversations that Claude Code has kept there, newest first"),
		func(ctx context.Context, in *struct {
			Paged
			Host string `query:"host" doc:"May be left out when only one host is online."`
		},
		) (api.Page[api.Transcript], error) {
			host, err := g.fleet.Choose(ctx, in.Host)
			if err != nil {
				return api.Page[api.Transcript]{}, err
			}
			return g.catalog.List(ctx, host, in.After, in.Limit)
		})

	handle(r, operation(Operator, "importTranscript", "POST /transcripts/{id}/import",
		"Make a session of a conversation, or add what is new to the one that has it"),
		func(ctx context.Context, in *actionWith[*api.Import]) (api.Imported, error) {
			file, err := g.catalog.Find(ctx, cmp.Or(in.Body, &api.Import{}).Host, in.ID)
			if err != nil {
				return api.Imported{}, err
			}
			id, added, err := g.importer.Import(ctx, in.caller(ctx), file)
			s, err := g.session(id, err)
			return api.Imported{Session: s, Added: added}, err
		})

	r.serve(unlisted(Hosts, "POST "+link.PathBulk+"/{delivery}"), asHost(g.importer.Deliveries.Receive))
}
