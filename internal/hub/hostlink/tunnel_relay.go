package hostlink

import (
	"context"
	"net"
	"time"

	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/link"
)

// A host may be unable to reach the replica that wants a tunnel. The one that it does reach then passes the bytes on in notes.
// Each direction has one piece under way at a time, so pieces keep their order, a lost one is noticed, and other notes never wait long.
const (
	relayBytes = 64 << 10
	relayTime  = 10 * time.Second // for each piece
)

// relay joins conn to its counterpart at another replica, which first has to be made if opens is set.
func (t *Tunnels) relay(key tunnelID, conn net.Conn, replica string, opens bool) {
	if _, taken := t.relayed.LoadOrStore(key, conn); taken {
		_ = conn.Close()
		return
	}
	cfg := t.hosts.cfg
	ctx := cfg.Tasks.Context()
	send := func(piece cluster.TunnelPiece) error {
		piece.Tunnel, piece.Sender = key.id, t.hosts.store.Replica
		_, err := cfg.Replicas.Request(ctx, replica, cluster.Note{Host: key.host, Tunnel: &piece, Patience: relayTime}, nil)
		return err
	}
	cfg.Tasks.Go(func() {
		defer t.relayed.Delete(key)
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if opens && send(cluster.TunnelPiece{First: true}) != nil {
			return
		}
		for buffer := make([]byte, relayBytes); ; {
			n, err := conn.Read(buffer)
			if send(cluster.TunnelPiece{Data: buffer[:n], Last: err != nil}) != nil || err != nil {
				return
			}
		}
	})
}

// TakePiece serves a piece from another replica.
func (t *Tunnels) TakePiece(host string, piece *cluster.TunnelPiece) error {
	key := tunnelID{host, piece.Tunnel}
	if _, awaited := t.awaited.Load(key); piece.First && awaited {
		ours, theirs := net.Pipe()
		t.relay(key, theirs, piece.Sender, false)
		t.deliver(key, ours)
		return nil
	}
	kept, known := t.relayed.Load(key)
	if !known || piece.First {
		return link.ErrNoReply
	}
	conn := kept.(net.Conn)
	if _, err := conn.Write(piece.Data); err != nil || piece.Last {
		_ = conn.Close()
		return link.ErrNoReply
	}
	return nil
}
