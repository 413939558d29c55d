package cmdutil

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
)

// OwnersHome is the home for a command that acts on it directly, with no token to check.
func OwnersHome() (home.Dir, error) {
	if os.Getenv(keeper.EnvRun) != "" {
		return "", errors.New("this is inside an agent that reins runs (" + keeper.EnvRun + " is set), which may not act as the owner")
	}
	return home.Find()
}

// Client returns a client for the hub in REINS_URL and REINS_TOKEN, else the one in
// login.json. It makes no request.
func Client() (*api.Client, error) {
	url := strings.TrimRight(strings.TrimSpace(os.Getenv("REINS_URL")), "/")
	token := strings.TrimSpace(os.Getenv("REINS_TOKEN"))
	if url != "" && token != "" {
		return api.NewClient(url, token)
	}
	if os.Getenv(keeper.EnvRun) != "" {
		return nil, errors.New("this is inside an agent that reins runs (REINS_RUN is set), where the owner's login is never used")
	}
	dir, err := home.Find()
	if err != nil {
		return nil, err
	}
	login, err := dir.ReadLogin()
	switch {
	case err != nil && !errors.Is(err, os.ErrNotExist):
		return nil, err
	case url != "" && url != strings.TrimRight(login.URL, "/"):
		return nil, &AdvisedError{
			Cause:  "not logged in to " + url,
			Advice: "Run `reins login`, or set REINS_TOKEN beside REINS_URL. `reins token create NAME` on the hub's machine prints one.",
		}
	case err != nil:
		return nil, &AdvisedError{
			Cause:  "no hub has run with the home " + string(dir),
			Advice: "Start one with `reins up`, join one with `reins login`, or set REINS_URL and REINS_TOKEN.",
		}
	case token != "":
		return api.NewClient(login.URL, token)
	}
	return api.NewClient(login.URL, login.Token)
}

// hubFunc is the body of a command that talks to a hub.
type hubFunc func(ctx context.Context, c *api.Client, args []string) error

// WithHub makes a RunE that calls run with the [Client].
func WithHub(run hubFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := Client()
		if err != nil {
			return err
		}
		return run(cmd.Context(), c, args)
	}
}
