// Package domain reads where a connection goes, and the patterns that rules have for that.
//
// Each name and each address comes out in one spelling, so that no rule is missed by writing it in another.
// A spelling that programs disagree about, such as 0x7f.1, is refused.
package domain

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxNameBytes  = 253
	maxLabelBytes = 63
	maxTextBytes  = 1024 // of a target or a pattern, as it is written
)

// Target is where a connection goes: a name or else an address, and a port.
type Target struct {
	Name string // in lower-case ASCII, with no dot at its end
	Addr netip.Addr
	Port uint16
}

// ParseTarget reads "name:port" or "address:port".
func ParseTarget(text string) (Target, error) {
	if len(text) > maxTextBytes {
		return Target{}, errors.New("it is too long")
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return Target{}, errors.New("it is not a name or an address with a port, such as example.com:443 or [::1]:8080")
	}
	t, err := parseHost(host)
	if err != nil {
		return Target{}, err
	}
	if text[0] == '[' && !strings.Contains(host, ":") {
		return Target{}, errors.New("only an IPv6 address goes in brackets")
	}
	t.Port, err = parsePort(port)
	return t, err
}

// WithPort adds a port to a name or an address that has none.
func WithPort(text, port string) string {
	switch {
	case strings.HasSuffix(text, "]") || !strings.Contains(text, ":"):
		return text + ":" + port
	case !strings.HasPrefix(text, "[") && strings.Count(text, ":") > 1:
		return net.JoinHostPort(text, port)
	}
	return text
}

// Host returns the name or the address.
func (t Target) Host() string {
	if t.Addr.IsValid() {
		return t.Addr.String()
	}
	return t.Name
}

func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }

// Localhost reports whether t has one of the names that always mean loopback.
func (t Target) Localhost() bool {
	return t.Name == "localhost" || strings.HasSuffix(t.Name, ".localhost")
}

func parseHost(host string) (Target, error) {
	addr, err := netip.ParseAddr(host)
	switch {
	case err != nil:
		name, err := parseName(host)
		return Target{Name: name}, err
	case addr.Zone() != "":
		return Target{}, errors.New("an address cannot have a zone")
	}
	return Target{Addr: Canonical(addr)}, nil
}

var errName = errors.New("a name has only letters, digits, - and _, in parts of at most 63 with a dot between them")

func parseName(name string) (string, error) {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		ascii, err := idna.Lookup.ToASCII(name)
		if err != nil || !utf8.ValidString(name) {
			return "", errName
		}
		name = ascii
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	if len(name) > maxNameBytes {
		return "", errors.New("a name has 253 characters at most")
	}
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabelBytes || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", errName
		}
	}
	// The C library and browsers take a name that ends in a number for an address.
	last := name[strings.LastIndexByte(name, '.')+1:]
	if hex, ok := strings.CutPrefix(last, "0x"); ok && strings.Trim(hex, "0123456789abcdef") == "" || strings.Trim(last, "0123456789") == "" {
		return "", errors.New("an IPv4 address is four numbers from 0 to 255 with no leading zeros, such as 127.0.0.1")
	}
	return name, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port is a number from 1 to 65535")
	}
	return uint16(port), nil
}
