// Package ids makes identifiers that are short to type and safe in a path or a URL.
package ids

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// The alphabet leaves out the letters that are misread as digits. Twelve of them hold 60 bits.
const (
	alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	length   = 12
)

var encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// New returns a random id.
func New() string { return Secret()[:length] }

// Secret returns 160 random bits.
func Secret() string {
	var b [20]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	return encoding.EncodeToString(b[:])
}

// From returns the id that these parts always give.
func From(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return encoding.EncodeToString(sum[:])[:length]
}

// Valid reports whether s is an id.
func Valid(s string) bool { return len(s) == length && Prefix(s) }

// Prefix reports whether s could be the start of an id.
func Prefix(s string) bool { return s != "" && strings.Trim(s, alphabet) == "" }
