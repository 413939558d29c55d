package terminals

import (
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
)

func TestCodex_RefusesAFlagThatItsServerWouldNotGet(t *testing.T) {
	clitest.Home(t)
	clitest.Group(Commands).Refuses(t, "--add-dir does not work", "codex", "--add-dir", "/")
}
