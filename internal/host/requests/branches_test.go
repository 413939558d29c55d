package requests

import (
	"testing"

	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestBranches_AreNotReadWhileTooManyReadsHang(t *testing.T) {
	var b Branches
	read := func() int {
		branches, _ := b.Read(t.Context(), link.Branches{BranchesArgs: link.BranchesArgs{Folders: []string{t.TempDir()}}})
		return len(branches)
	}
	b.locating.Add(maxLocating)
	testkit.Same(t, "folders read", read(), 0)
	b.locating.Add(-1)
	testkit.Same(t, "folders read later", read(), 1)
}
