package doctor

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func TestCheckDisk_WantsRoom(t *testing.T) {
	dir := home.Dir(filepath.Join(t.TempDir(), "not", "made"))
	if f := checkDisk(dir, 1); !f.OK {
		t.Errorf("with room: %+v", f)
	}
	if f := checkDisk(dir, math.MaxUint64); f.OK || !strings.Contains(f.Detail, "MiB free") || f.Mend == "" {
		t.Errorf("without: %+v", f)
	}
}

func TestAgents_NameTheVersionsThatTheTestsRun(t *testing.T) {
	pinned := map[string]string{
		"claude": testkit.ClaudeVersion, "codex": testkit.CodexVersion, "opencode": testkit.OpenCodeVersion, "gemini": testkit.GeminiVersion,
	}
	for _, p := range machine.KnownAgents(home.Config{}) {
		if p.Tested != pinned[p.Name] {
			t.Errorf("%s claims %q, and the tests run %q", p.Name, p.Tested, pinned[p.Name])
		}
	}
}

func TestSandbox_ItsLackFailsOnlyWhereItIsRequired(t *testing.T) {
	optional, required := sandboxFinding("sandbox", "Install it.", false), sandboxFinding("sandbox", "Install it.", true)
	testkit.Same(t, "the findings", []any{optional.OK, optional.Mend, required.OK, required.Mend}, []any{true, "Install it.", false, "Install it."})
}
