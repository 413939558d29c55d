package hosts

import (
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
	"github.com/reins/reins/internal/testkit"
)

func TestConfigure_NamesTheSettingsThatExist(t *testing.T) {
	requests := clitest.Hub(t, nil)
	clitest.Group(Commands).Refuses(t, "repository_root", "hosts", "configure", "laptop", "colour=red")
	testkit.Same(t, "requests", requests.Load(), int32(0))
}
