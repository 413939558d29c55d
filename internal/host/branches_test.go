package host

import (
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestBranchesAreNotReadWhileTooManyReadsHang(t *testing.T) {
	folders := []string{t.TempDir()}
	for range cap(locating) {
		testkit.Check(t, locating.take(t.Context()))
	}
	testkit.Same(t, "folders read", len(branchesOf(folders)), 0)
	for range cap(locating) {
		locating.free()
	}
	testkit.Same(t, "folders read later", len(branchesOf(folders)), 1)
}
