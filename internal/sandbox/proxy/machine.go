package proxy

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/internal/gate/domain"
)

const maxAddresses = 32 // of one name

// machine is the network outside the sandbox. Tests make one up.
type machine struct {
	hostsFile  string
	lookup     func(ctx context.Context, network, name string) ([]netip.Addr, error)
	dial       func(ctx context.Context, network, address string) (net.Conn, error)
	interfaces func() ([]net.Addr, error)
}

var thisMachine = machine{
	hostsFile: "/etc/hosts", lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext, interfaces: net.InterfaceAddrs,
}

// own returns the addresses of the machine's interfaces, which change as it moves between networks.
func (m *machine) own() (own []netip.Addr, _ error) {
	all, err := m.interfaces()
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			own = append(own, domain.Canonical(prefix.Addr()))
		}
	}
	return own, err
}

func isOwn(addr netip.Addr, own []netip.Addr) bool {
	return addr.IsLoopback() || slices.Contains(own, addr)
}

// known returns the addresses that a target has without a question to DNS.
func (m *machine) known(t domain.Target) (addrs []netip.Addr) {
	switch {
	case t.Addr.IsValid():
		return []netip.Addr{t.Addr}
	case t.Localhost():
		return domain.Localhost()
	}
	eachLine(m.hostsFile, func(line string) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		isName := func(name string) bool { return strings.EqualFold(strings.TrimSuffix(name, "."), t.Name) }
		if len(fields) > 1 && slices.ContainsFunc(fields[1:], isName) {
			if addr, err := netip.ParseAddr(fields[0]); err == nil {
				addrs = append(addrs, addr)
			}
		}
	})
	return canonical(addrs)
}

func (m *machine) resolve(ctx context.Context, name string, limit time.Duration) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	addrs, err := m.lookup(ctx, "ip", name)
	return canonical(addrs), err
}

// canonical drops repeats, and has the two families take turns, so that one which is broken costs a single head start.
func canonical(addrs []netip.Addr) (all []netip.Addr) {
	var families [2][]netip.Addr // first that of the first address
	for _, addr := range addrs {
		addr = domain.Canonical(addr)
		family := &families[0]
		if addr.Is4() != addrs[0].Unmap().Is4() {
			family = &families[1]
		}
		if len(*family) < maxAddresses/2 && !slices.Contains(*family, addr) {
			*family = append(*family, addr)
		}
	}
	for i := range maxAddresses / 2 {
		for _, family := range families {
			if i < len(family) {
				all = append(all, family[i])
			}
		}
	}
	return all
}

// listens reports whether anything may be listening at a loopback address. It does not connect, since that alone needs a verdict.
func (m *machine) listens(to netip.AddrPort) (found bool) {
	const listening = "0A"
	port := fmt.Sprintf(":%04X", to.Port())
	check := func(line string) {
		if !strings.Contains(line, port) {
			return
		}
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening && strings.HasSuffix(fields[1], port) {
			at := kernelAddress(strings.TrimSuffix(fields[1], port))
			found = found || at == to.Addr() || at.IsUnspecified() && (at.Is6() || to.Addr().Is4())
		}
	}
	readable := eachLine("/proc/net/tcp", check)
	eachLine("/proc/net/tcp6", check) // which a kernel without IPv6 lacks
	return found || !readable
}

// kernelAddress reads an address that is printed as 32-bit words, each in the machine's own byte order.
func kernelAddress(text string) netip.Addr {
	data, _ := hex.DecodeString(text) // anything else makes no address
	for i := 0; i+4 <= len(data); i += 4 {
		binary.NativeEndian.PutUint32(data[i:], binary.BigEndian.Uint32(data[i:]))
	}
	addr, _ := netip.AddrFromSlice(data)
	return addr.Unmap()
}

// eachLine reports whether it could read the whole file.
func eachLine(path string, visit func(line string)) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		visit(lines.Text())
	}
	return lines.Err() == nil
}
