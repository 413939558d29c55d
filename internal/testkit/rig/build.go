package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"

	// Imported so that go test runs the tests again when the programs change.
	_ "github.com/reins/reins/internal/cli"
	_ "github.com/reins/reins/internal/sandbox/warden"
	"github.com/reins/reins/internal/testkit"
	_ "github.com/reins/reins/internal/testkit/standin" // the same
)

var (
	binDir   string
	parallel sync.Map // of tests
)

// Main is the TestMain of a package that uses machines.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "reins-test-bin"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

// build gives reins the race detector if the tests have it.
var build = sync.OnceValue(func() error {
	root, err := testkit.Root()
	if err != nil {
		return err
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	for pkg, race := range map[string]bool{"./cmd/reins": race, "./internal/testkit/standin/cmd/claude": false} {
		cmd := exec.Command("go", "build", "-race="+strconv.FormatBool(race), "-o", binDir, pkg)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", pkg, err, out)
		}
	}
	return nil
})

func built(t *testing.T, name string) string {
	t.Helper()
	testkit.Check(t, build())
	return filepath.Join(binDir, name)
}

// FreeAddr is [testkit.ClaimAddr] for a test.
func FreeAddr(t *testing.T) string {
	t.Helper()
	addr, err := testkit.ClaimAddr()
	testkit.Check(t, err)
	return addr
}

var itoa = strconv.Itoa
