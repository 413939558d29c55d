package hosts

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
	"github.com/reins/reins/internal/testkit"
)

func TestConfigure_NamesTheSettingsThatExist(t *testing.T) {
	requests := clitest.Hub(t, nil)
	clitest.Group(Commands).Refuses(t, "repository_root", "hosts", "configure", "laptop", "colour=red")
	testkit.Same(t, "requests", requests.Load(), int32(0))
}

func TestHosts_SayWhetherTheyCanSandbox(t *testing.T) {
	clitest.Hub(t, map[string]string{"GET /hosts": `{"items":[
		{"id":"h1","name":"desk","online":true,"sandbox":{"available":true,"always":true,"guarded":true}},
		{"id":"h2","name":"mac","online":true,"sandbox":{"available":false,"why":"The sandbox needs Linux."}},
		{"id":"h3","name":"old","online":true,"last_seen":"2026-01-02T03:04:05Z"}]}`})
	_, stdout, stderr := clitest.Group(Commands).Run(t, "hosts")
	var cells []string
	for line := range strings.Lines(stdout) {
		cells = append(cells, strings.Fields(line)[6])
	}
	testkit.Same(t, "the column", cells, []string{"SANDBOX", "always,guarded", "no", "no"})
	testkit.Same(t, "the reasons", stderr,
		"mac has no sandbox. The sandbox needs Linux.\nold has no sandbox. Its reins is too old for that: upgrade it.\n")
}
