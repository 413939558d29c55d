package serve

import (
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
)

func TestServiceInstall_RefusesAHostsFlagForAHub(t *testing.T) {
	clitest.Home(t)
	clitest.Group(Commands).Refuses(t, "--label does not go with", "service", "install", "hub", "--label", "x")
}
