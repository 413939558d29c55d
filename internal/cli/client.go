package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
)

func (a *app) home() (home.Dir, error) { return home.Find() }

// ownersHome is the home for a command that acts on it directly, with no token to check.
func (a *app) ownersHome() (home.Dir, error) {
	if os.Getenv(keeper.EnvRun) != "" {
		return "", errors.New("this is inside an agent that reins runs (" + keeper.EnvRun + " is set), which may not act as the owner")
	}
	return a.home()
}

// client is for the hub in REINS_URL and REINS_TOKEN, else the one in
// login.json. It makes no request.
func (a *app) client() (*api.Client, error) {
	url := strings.TrimRight(strings.TrimSpace(os.Getenv("REINS_URL")), "/")
	token := strings.TrimSpace(os.Getenv("REINS_TOKEN"))
	if url != "" && token != "" {
		return api.NewClient(url, token)
	}
	if os.Getenv(keeper.EnvRun) != "" {
		return nil, errors.New("this is inside an agent that reins runs (REINS_RUN is set), where the owner's login is never used")
	}
	dir, err := a.home()
	if err != nil {
		return nil, err
	}
	login, err := dir.ReadLogin()
	switch {
	case err != nil && !errors.Is(err, os.ErrNotExist):
		return nil, err
	case url != "" && url != strings.TrimRight(login.URL, "/"):
		return nil, &advisedError{"not logged in to " + url, "Run `reins login`, or set REINS_TOKEN beside REINS_URL. `reins token create NAME` on the hub's machine prints one."}
	case err != nil:
		return nil, &advisedError{"no hub has run with the home " + string(dir), "Start one with `reins up`, join one with `reins login`, or set REINS_URL and REINS_TOKEN."}
	case token != "":
		return api.NewClient(login.URL, token)
	}
	return api.NewClient(login.URL, login.Token)
}

// refusedAs reports whether err is the hub's refusal with one of these codes.
func refusedAs(err error, codes ...string) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && slices.Contains(codes, problem.Code)
}
