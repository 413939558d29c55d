package inspect

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
)

func TestLs_WithNoHubSaysHowToStartOne(t *testing.T) {
	clitest.Home(t)
	if code, _, stderr := clitest.Group(Commands).Run(t, "ls"); code != 1 || !strings.Contains(stderr, "reins up") {
		t.Errorf("got %d, %q", code, stderr)
	}
}
