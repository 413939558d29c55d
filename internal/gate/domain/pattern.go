package domain

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
)

// Pattern is the domain of a rule. The zero value is "*".
type Pattern struct {
	name      string
	below     bool // it is for the names below that one
	addresses netip.Prefix
	port      uint16 // 0 is any
}

// ParsePattern reads a name, "*.name", "*", an address or a CIDR range, each with or without a port.
func ParsePattern(text string) (p Pattern, err error) {
	switch {
	case len(text) > maxTextBytes:
		return p, errors.New("it is too long")
	case strings.Contains(text, "://"):
		return p, errors.New("it is a URL; give only its name, such as registry.npmjs.org")
	case strings.ContainsAny(text, " ,|"):
		return p, errors.New("it takes one name; write a rule for each")
	}
	host, port, hasPort := cutPort(text)
	if inner, ok := strings.CutPrefix(host, "["); ok && strings.HasSuffix(inner, "]") && strings.Contains(inner, ":") {
		host = strings.TrimSuffix(inner, "]")
	}
	if p, err = parseHosts(host); err == nil && hasPort {
		p.port, err = parsePort(port)
	}
	return p, err
}

// cutPort leaves the last part of a bare IPv6 address where it is.
func cutPort(text string) (host, port string, found bool) {
	colon := strings.LastIndexByte(text, ':')
	end := strings.LastIndexAny(text, "]/")
	if colon < 0 || colon < end || end < 0 && strings.Count(text, ":") > 1 {
		return text, "", false
	}
	return text[:colon], text[colon+1:], true
}

func parseHosts(text string) (Pattern, error) {
	rest, below := strings.CutPrefix(text, "*.")
	switch {
	case text == "*":
		return Pattern{}, nil
	case strings.Contains(text, "/"):
		return parseRange(text)
	case strings.Contains(rest, "*"):
		return Pattern{}, errors.New("a * stands alone or as the first part, as in *.npmjs.org; for addresses give a range, as 10.0.0.0/8")
	case strings.HasPrefix(text, "."):
		return Pattern{}, errors.New("it starts with a dot; the names below one are written as *.npmjs.org")
	case below:
		name, err := parseName(rest)
		return Pattern{name: name, below: true}, err
	}
	t, err := parseHost(text)
	if t.Addr.IsValid() {
		return Pattern{addresses: netip.PrefixFrom(t.Addr, t.Addr.BitLen())}, nil
	}
	return Pattern{name: t.Name}, err
}

func parseRange(text string) (Pattern, error) {
	const mappedBits = 96
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return Pattern{}, errors.New("it cannot have a path, which reins does not see; a / is only for a range, as in 10.0.0.0/8")
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= mappedBits {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-mappedBits)
	}
	return Pattern{addresses: prefix.Masked()}, nil
}

func (p Pattern) anyHost() bool { return p.name == "" && !p.addresses.IsValid() }

func (p Pattern) onPort(port uint16) bool { return p.port == 0 || p.port == port }

// Covers is the narrow match, for allowing: an address is covered only by a pattern that names it, as localhost does its two.
func (p Pattern) Covers(t Target) bool {
	switch {
	case !p.onPort(t.Port):
		return false
	case t.Addr.IsValid():
		return p.addresses.Contains(t.Addr) || p.name == "localhost" && !p.below && slices.Contains(Localhost(), t.Addr)
	case p.below:
		return strings.HasSuffix(t.Name, "."+p.name)
	}
	return p.anyHost() || p.name == t.Name
}

// Catches is the wide match, for asking and denying, in which "*" is every address too.
func (p Pattern) Catches(t Target) bool { return p.Covers(t) || p.anyHost() && p.onPort(t.Port) }

// Exact reports whether p is one name or address, with a port.
func (p Pattern) Exact() bool {
	return p.port != 0 && (p.name != "" && !p.below || p.addresses.IsSingleIP())
}
