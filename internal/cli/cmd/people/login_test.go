package people

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/clitest"
)

func TestLogin_NeedsAHubAndASecret(t *testing.T) {
	dir := clitest.Home(t)
	clitest.Group(Commands).Refuses(t, "no link, code or token", "login", "http://127.0.0.1:1")
	clitest.Group(Commands).Refuses(t, "name the hub", "login", "--code", "abc")
	if _, err := dir.ReadLogin(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading the login after a refusal: %v", err)
	}
}

func TestLogout_WithNoLogin(t *testing.T) {
	clitest.Home(t)
	if code, _, stderr := clitest.Group(Commands).Run(t, "logout"); code != 0 || !strings.Contains(stderr, "Not logged in") {
		t.Errorf("got %d, %q", code, stderr)
	}
}
