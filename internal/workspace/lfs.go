package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// Git LFS runs what these settings name: the first for any file, and the others to download one. It reads
// each line of `git config --list` as a setting, a line within a value too, and finds a transfer agent anywhere in a key.
var (
	lfsExtensions = lazy.MustCompile(`(?im)^\s*lfs\.extension\..*\.(clean|smudge)=.`)
	lfsDownloads  = lazy.MustCompile(`(?im)(lfs.customtransfer\..*\.(path|args).*|^\s*(credential\.(.*\.)?helper|core\.(sshcommand|askpass)))=.`)
)

func (s setting) runByLFS(why purpose) bool {
	listed := s.key + "=" + s.value
	return lfsExtensions.MatchString(listed) || why == toCheckOut && lfsDownloads.MatchString(listed)
}

// lfsSettings returns those by which Git LFS would run another program.
func (g git) lfsSettings(ctx context.Context, why purpose) []setting {
	settings := slices.Clone(g.config)
	if why == toCheckOut { // it takes no extension from its own file, but it can be made to take a transfer agent
		for _, source := range []string{"--file=.lfsconfig", "--blob=:.lfsconfig", "--blob=HEAD:.lfsconfig"} {
			fields, _ := g.list(ctx, "config", "--includes", source, "--list", "-z") // it fails where there is none
			for _, field := range fields {
				key, value, _ := strings.Cut(field, "\n")
				settings = append(settings, setting{key: key, value: value})
			}
		}
	}
	return slices.DeleteFunc(settings, func(s setting) bool { return !s.runByLFS(why) })
}
