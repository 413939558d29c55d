package sandboxes

import (
	"context"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestKeepOut_HoldsUpOnlySandboxesOfThatFolder(t *testing.T) {
	var s Sandboxes
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	starts := func(folder string) bool {
		_, err := s.holds.take(impatient, []string{"/cache", folder}, false)
		return err == nil
	}
	release := testkit.Must(s.KeepOut(t.Context(), "/home/shop"))
	testkit.Same(t, "meanwhile", []bool{starts("/home/shop"), starts("/home/shop/web"), starts("/home"), starts("/home/shop2")}, []bool{false, false, false, true})
	release()
	testkit.Same(t, "afterwards", []bool{starts("/home/shop"), starts("/home/shop")}, []bool{true, true})
	_, err := s.KeepOut(impatient, "/home/shop")
	testkit.Same(t, "a landing waits for a sandbox that is being laid out", err != nil, true)
}
