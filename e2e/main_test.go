// Package e2e_test uses the built reins as people do, with the real Claude Code and a scripted model.
package e2e_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// Once any code can look up a method by reflection, the linker keeps every exported one. That costs 4 MB, and memory in every keeper.
func TestBinary_HasNoUnusedMethods(t *testing.T) {
	binary := testkit.Must(os.ReadFile(filepath.Join(rig.New(t).Bin, "reins")))
	has := func(method string) bool { return bytes.Contains(binary, []byte("cobra.(*Command)."+method)) }
	testkit.Same(t, "a method that reins calls, and one that it does not", []bool{has("ExecuteC"), has("SetUsageTemplate")}, []bool{true, false})
}
