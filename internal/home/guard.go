package home

import (
	"crypto/sha256"
	"errors"
	"os"
	"slices"
	"strings"
)

// Guard says whether an agent that runs outside a sandbox here could read what makes it an admin of a hub.
type Guard struct {
	Guarded bool
	// Logins has the SHA-256 of each token here, if those are the only reason. Only a hub knows a token's role, which can change.
	Logins [][]byte
}

// Guard looks at this home, the user's default one and the environment as they are now. What it cannot read counts as an admin's.
func (d Dir) Guard(c Config) Guard {
	if slices.Contains(c.Host.Allow, AllowUnconfined) {
		return Guard{}
	} else if c.Hub.DB != "" {
		return Guard{Guarded: true}
	}
	dirs := []Dir{d}
	if usual, err := expandTilde(defaultHome); err == nil {
		dirs = append(dirs, Dir(usual))
	}
	tokens := []string{strings.TrimSpace(os.Getenv("REINS_TOKEN"))}
	for _, dir := range dirs {
		_, noDatabase := os.Lstat(dir.Path("hub.db"))
		logins, err := dir.ReadLogins()
		if !errors.Is(noDatabase, os.ErrNotExist) || err != nil && !errors.Is(err, os.ErrNotExist) || logins.Own != nil {
			return Guard{Guarded: true}
		}
		tokens = append(tokens, logins.Token)
	}
	var g Guard
	for _, token := range slices.Compact(tokens) {
		if token != "" {
			sum := sha256.Sum256([]byte(token))
			g.Guarded, g.Logins = true, append(g.Logins, sum[:])
		}
	}
	return g
}
