package sandboxes

import (
	"context"
	"net"
	"net/netip"

	"github.com/reins/reins/internal/sandbox/warden"
)

// DialIn connects to a loopback address in the sandbox of the run with this folder.
func DialIn(ctx context.Context, runDir string, to netip.AddrPort) (net.Conn, error) {
	return warden.Dial(ctx, dirIn(runDir), to)
}
