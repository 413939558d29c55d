package home

import (
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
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

// HubSecrets returns the paths that may hold a hub's secrets and lie outside the reins home in use:
// the user's default one, the TLS key, and the database with its journals and the copies that restores have set aside.
func (c Config) HubSecrets(userHome string) []string {
	paths := []string{filepath.Join(userHome, strings.TrimPrefix(defaultHome, "~"))}
	if c.Hub.TLSKey != "" {
		paths = append(paths, c.Hub.TLSKey)
	}
	db := c.Hub.DB
	if !filepath.IsAbs(db) {
		return paths
	}
	beside, _ := os.ReadDir(filepath.Dir(db)) // the hub may be on another machine
	for _, entry := range beside {
		if strings.HasPrefix(entry.Name(), filepath.Base(db)+".replaced-") {
			paths = append(paths, filepath.Join(filepath.Dir(db), entry.Name()))
		}
	}
	return append(paths, db, db+"-wal", db+"-shm")
}
