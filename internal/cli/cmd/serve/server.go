package serve

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host"
)

// serving is the command line of up, hub or host.
type serving struct {
	hub, host bool
	level     slog.Level
	greet     func(s daemon.Started, agents []string) []string

	flags               home.Config
	code                string
	logFormat, logLevel string
	detach, detached    bool
	supervised          bool // by a service manager
	given               func(flag string) bool
}

func servingCommand(stdio *cmdutil.IO, s *serving, cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cmdutil.Takes(), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return serve(cmd.Context(), stdio, s) }
	s.addFlags(cmd)
	f := cmd.Flags()
	f.BoolVar(&s.detach, "detach", false, "run in the background, logging to "+daemon.LogFile+" in the reins home")
	f.BoolVar(&s.detached, "detached", false, "")
	f.BoolVar(&s.supervised, "supervised", false, "")
	_ = f.MarkHidden("detached")
	_ = f.MarkHidden("supervised")
	return cmd
}

func serve(ctx context.Context, stdio *cmdutil.IO, s *serving) error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	config, err := s.config(dir)
	if err != nil {
		return err
	}
	if s.detach && !s.detached {
		greeting, err := daemon.Detach(dir, slices.Concat(os.Args[1:2], []string{"--detached"}, os.Args[2:]))
		if err != nil {
			return err
		}
		greeting += "It runs in the background, and logs to " + dir.Path(daemon.LogFile) + ". `reins down` stops it."
		return welcome(ctx, stdio, dir, greeting, s.hub)
	}

	var agents []string
	for _, p := range machine.InstalledAgents(config) {
		agents = append(agents, p.Name)
	}
	log, forMachines := config.Log.Logger(stdio.Err, s.level), config.Log.Format.JSON
	err = daemon.Run(ctx, daemon.Options{
		Home: dir, Config: config, Hub: s.hub, Host: s.host, Code: s.code,
		Log: log,
		Ready: func(started daemon.Started) {
			log.Info("started", "version", build.Version(), "hub", s.hub, "host", s.host, "url", started.URL)
			greeting := s.greet(started, agents)
			if damage := started.Damage; damage != nil {
				greeting = []string{"The hub is up at " + started.URL + ", but this machine's host is not.", damage.What() + ".", damage.Mend}
			}
			// The parent of a detached hub mints the link: it has the terminal, and no log. A service or a container has only a log.
			_ = welcome(ctx, stdio, dir, strings.Join(greeting, "\n"), s.hub && !s.detached && !s.supervised && !forMachines)
			if s.detached {
				_ = os.Stdout.Close() // tells the parent
			}
		},
	})
	if (errors.Is(err, host.ErrRevoked) || errors.Is(err, home.ErrGone)) && s.supervised { // a failure would be started again
		stdio.Notef("reins: %v", err)
		return nil
	}
	if err != nil && forMachines && !s.detached && ctx.Err() == nil {
		log.Error("stopped", "error", err)
		return cmdutil.ExitError
	}
	if err == nil && s.host && !forMachines {
		noteAgentsLeft(stdio, dir)
	}
	return err
}

func noteAgentsLeft(stdio *cmdutil.IO, dir home.Dir) {
	if n := host.LiveAgents(dir); n > 0 {
		stdio.Notef("\n%s still alive, and will wait at the next tool call. Start reins again to carry on, or end everything with `reins down`.",
			ui.Counted(n, "agent is", "agents are"))
	}
}

// welcome prints a greeting and, in the same write, a sign-in link for the home's hub.
func welcome(ctx context.Context, stdio *cmdutil.IO, dir home.Dir, greeting string, withLink bool) error {
	rows := []string{ui.Clean(greeting)}
	if !withLink {
		return stdio.PrintRows(rows)
	}
	if logins, _ := dir.ReadLogins(); logins.Chosen {
		rows = append(rows, "", ui.Line("Commands here use your login to "+logins.URL+". `reins logout` returns them to this hub's own."))
	}
	invite, err := ownInvite(ctx, dir)
	if err != nil {
		return stdio.PrintRows(append(rows, "", ui.Line("There is no sign-in link ("+err.Error()+"). Try `reins invite`.")))
	}
	return stdio.PrintRows(slices.Concat(rows, []string{""}, ui.InviteRows(stdio.Style(), invite)))
}

// ownInvite asks the home's hub, whichever one REINS_URL may name.
func ownInvite(ctx context.Context, dir home.Dir) (api.Invite, error) {
	login := dir.OwnLogin()
	c, err := api.NewClient(login.URL, login.Token)
	if err != nil {
		return api.Invite{}, err
	}
	return c.CreateInvite(ctx, api.NewInvite{})
}
