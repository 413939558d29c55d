package auth

import (
	"maps"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"
)

const (
	freeGuesses = 10
	guessEvery  = 6 * time.Second // once those are used
	maxGuessers = 4096            // addresses that are counted apart; further ones count as one
)

// Guesses limits the wrong codes that one address may try.
type Guesses struct {
	mu      sync.Mutex                 // held across a try, so that guesses side by side count too
	cleared map[netip.Prefix]time.Time // when an address has all its free guesses again
}

// Try runs guess, or returns how long the address has to wait.
func (g *Guesses) Try(from netip.Prefix, guess func() (wrong bool)) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(g.cleared, func(_ netip.Prefix, at time.Time) bool { return at.Before(now) })
	if _, known := g.cleared[from]; !known && len(g.cleared) >= maxGuessers {
		from = netip.Prefix{}
	}
	debt := max(g.cleared[from].Sub(now), 0)
	if wait := debt - (freeGuesses-1)*guessEvery; wait > 0 {
		return wait
	}
	if guess() {
		if g.cleared == nil {
			g.cleared = map[netip.Prefix]time.Time{}
		}
		g.cleared[from] = now.Add(debt + guessEvery)
	}
	return 0
}

// Guesser is the caller's address, or for IPv6 its network. Only a proxy on this machine is believed about whom it serves.
func Guesser(r *http.Request) netip.Prefix {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // all that have none count as one
	addr := peer.Addr().Unmap()
	forwarded := strings.Join(r.Header.Values("X-Forwarded-For"), ",")
	if client, err := netip.ParseAddr(strings.TrimSpace(forwarded[strings.LastIndex(forwarded, ",")+1:])); err == nil && addr.IsLoopback() {
		addr = client.Unmap()
	}
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	return network
}
