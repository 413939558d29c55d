package hub

import (
	"context"

	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/imports"
	"github.com/reins/reins/internal/hub/live"
)

// notes hands each note from another replica to the part that it is for. It implements [cluster.Handler].
type notes struct {
	links      *hostlink.Hosts
	tunnels    *hostlink.Tunnels
	deliveries *imports.Deliveries
	deltas     *live.Deltas
}

func (n notes) Serve(ctx context.Context, request cluster.Note) (cluster.Note, error) {
	if request.Piece != nil {
		return cluster.Note{}, n.deliveries.TakePiece(request.Host, request.Piece)
	}
	if request.Tunnel != nil {
		return cluster.Note{}, n.tunnels.TakePiece(request.Host, request.Tunnel)
	}
	return n.links.ServeNote(ctx, request)
}

func (n notes) Take(from string, note cluster.Note) {
	n.links.TakeNote(from, note)
	for session, batch := range note.Deltas {
		n.deltas.PublishHere(session, batch)
	}
}
