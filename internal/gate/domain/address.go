package domain

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// Localhost returns the addresses that the name localhost stands for.
func Localhost() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Canonical returns the address that a connection to addr really goes to.
func Canonical(addr netip.Addr) netip.Addr {
	switch addr = addr.Unmap().WithZone(""); addr {
	case netip.IPv4Unspecified():
		return Localhost()[0]
	case netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	}
	return addr
}

// reserved are the ranges off the internet that package netip does not know: "this network", carrier-grade NAT (and so
// Tailscale), protocol assignments, benchmarks, class E, Azure's host services, IPv4-compatible, local NAT64 and site-local.
var reserved = sync.OnceValue(func() (all []netip.Prefix) {
	const ranges = "0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 168.63.129.16/32 ::/96 64:ff9b:1::/48 fec0::/10"
	for text := range strings.FieldsSeq(ranges) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
})

// Private reports whether a canonical address is off the internet: loopback, link-local, or in a private or reserved range.
func Private(addr netip.Addr) bool {
	switch b := addr.As16(); {
	case [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b}: // NAT64, which a gateway takes to the IPv4 address inside
		return Private(netip.AddrFrom4([4]byte(b[12:])))
	case b[0] == 0x20 && b[1] == 0x02: // 6to4, likewise
		return Private(netip.AddrFrom4([4]byte(b[2:6])))
	}
	return !addr.IsGlobalUnicast() || addr.IsPrivate() || slices.ContainsFunc(reserved(), func(p netip.Prefix) bool { return p.Contains(addr) })
}
