package uplink

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/tunnel"
)

const (
	// maxTunnels is more than there are replicas, each of which wants one.
	maxTunnels = 32
	// directTries is how often a load balancer gets to choose the replica that waits, before any other may pass the tunnel on.
	directTries = 6
)

// Tunnels dials the tunnels that the hub asks for. They end with Life, or when the hub closes them.
type Tunnels struct {
	Life context.Context
	Hub  pairing.Credential
	Dial tunnel.Dialer

	open    atomic.Int64
	serving sync.WaitGroup
}

// Wait returns once they have all ended. No request may come after it is called.
func (t *Tunnels) Wait() { t.serving.Wait() }

// Open answers [link.OpenTunnel].
func (t *Tunnels) Open(ctx context.Context, request link.OpenTunnel) (link.Done, *api.Failure) {
	if t.open.Add(1) > maxTunnels {
		t.open.Add(-1)
		return link.Done{}, &api.Failure{Code: api.CodeRateLimited, Message: fmt.Sprintf("The host has %d tunnels open already.", maxTunnels)}
	}
	conn, err := t.dial(ctx, request)
	if err != nil {
		t.open.Add(-1)
		return link.Done{}, &api.Failure{
			Code: api.CodeUnavailable,
			Message: fmt.Sprintf("The host could not open a tunnel to the hub (%v). A proxy before the hub must pass WebSockets on %s.",
				err, tunnel.Path),
		}
	}
	t.serving.Go(func() {
		defer t.open.Add(-1)
		tunnel.Serve(t.Life, conn, t.Dial)
	})
	return link.Done{}, nil
}

func (t *Tunnels) dial(ctx context.Context, request link.OpenTunnel) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, link.HandshakeTimeout)
	defer cancel()
	address, err := url.JoinPath(t.Hub.Hub, tunnel.Path, url.PathEscape(request.Tunnel))
	if err != nil {
		return nil, err
	}
	header := http.Header{"Authorization": {"Bearer " + t.Hub.Credential}}
	query := url.Values{tunnel.ParamReplica: {request.Replica}}
	for try := 1; ; try++ {
		if try > directTries {
			query.Set(tunnel.ParamRelay, "1")
		}
		conn, resp, err := tunnel.Connect(ctx, t.Life, address+"?"+query.Encode(), header) //nolint:bodyclose // it is closed
		if err == nil {
			return conn, nil
		} else if resp == nil || resp.StatusCode != http.StatusMisdirectedRequest || try > directTries {
			return nil, refusedUpgrade(resp, err)
		}
	}
}
