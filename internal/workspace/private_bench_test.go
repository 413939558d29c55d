//go:build linux

package workspace

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// BenchmarkSeedPrivateGit measures what a sandboxed session waits for before its agent starts.
func BenchmarkSeedPrivateGit(b *testing.B) {
	for _, size := range []struct{ files, refs int }{{100, 10}, {50_000, 10}, {50_000, 10_000}} {
		b.Run(fmt.Sprintf("%d files, %d refs", size.files, size.refs), func(b *testing.B) {
			top := b.TempDir()
			b.Setenv("GIT_CONFIG_GLOBAL", top+"/none")
			script := fmt.Sprintf(`git init -q; blob=$(git hash-object -w /dev/null)
				seq -f "100644 $blob	some/folder/of/sources/file-%%g.go" %d | git update-index --index-info
				git -c user.name=test -c user.email=test@example.invalid commit -qm first
				seq -f "$(git rev-parse HEAD) refs/tags/v%%g" %d >.git/packed-refs`, size.files, size.refs)
			cmd := exec.CommandContext(b.Context(), "sh", "-ec", script)
			cmd.Dir = top
			testkit.Check(b, cmd.Run())
			for b.Loop() {
				testkit.Must(SeedPrivateGit(b.Context(), top, b.TempDir(), "s1", []string{top + "/.env"}))
			}
		})
	}
}
