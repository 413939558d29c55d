//go:build !linux

package warden

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/reins/reins/internal/sandbox"
)

// Main refuses, as only Linux has sandboxes.
func Main([]string) int {
	fmt.Fprintln(os.Stderr, "reins:", sandbox.Available())
	return 1
}

// Dial fails for the same reason.
func Dial(context.Context, sandbox.Dir, netip.AddrPort) (net.Conn, error) {
	return nil, sandbox.Available()
}
