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
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/pairing"
)

// options is the command line of up, hub or host.
type options struct {
	stdio *cmdutil.IO
	flags serverFlags
	level slog.Level // of the log, unless the settings name one
	greet func(s daemon.Started, agents []string) []string

	detach     bool
	detached   bool // this is the background process that --detach started
	supervised bool // by a service manager
}

// command completes up, hub or host.
func (o *options) command(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cmdutil.Takes(), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) }
	o.flags.add(cmd)
	f := cmd.Flags()
	f.BoolVar(&o.detach, "detach", false, "run in the background, logging to "+daemon.LogFile+" in the reins home")
	f.BoolVar(&o.detached, "detached", false, "")
	f.BoolVar(&o.supervised, "supervised", false, "")
	_ = f.MarkHidden("detached")
	_ = f.MarkHidden("supervised")
	return cmd
}

func (o *options) run(ctx context.Context) error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	config, err := o.flags.config(dir)
	if err != nil {
		return err
	}
	if o.detach && !o.detached {
		greeting, err := daemon.Detach(dir, slices.Concat(os.Args[1:2], []string{"--detached"}, os.Args[2:]))
		if err != nil {
			return err
		}
		greeting += "It runs in the background, and logs to " + dir.Path(daemon.LogFile) + ". `reins down` stops it."
		return welcome(ctx, o.stdio, dir, greeting, o.flags.hub)
	}

	var agents []string
	for _, p := range machine.InstalledAgents(config) {
		agents = append(agents, p.Name)
	}
	log, jsonLog := config.Log.Logger(o.stdio.Err, o.level), config.Log.Format.JSON
	err = daemon.Run(ctx, daemon.Options{
		Home: dir, Config: config, Hub: o.flags.hub, Host: o.flags.host, Code: o.flags.code,
		Log: log,
		Ready: func(started daemon.Started) {
			log.Info("started", "version", build.Version(), "hub", o.flags.hub, "host", o.flags.host, "url", started.URL)
			greeting := o.greet(started, agents)
			if damage := started.Damage; damage != nil {
				greeting = []string{"The hub is up at " + started.URL + ", but this machine's host is not.", damage.What() + ".", damage.Mend}
			}
			// The parent of a detached hub mints the link: it has the terminal, and no log. A service or a container has only a log.
			withLink := o.flags.hub && !o.detached && !o.supervised && !jsonLog
			_ = welcome(ctx, o.stdio, dir, strings.Join(greeting, "\n"), withLink)
			if o.detached {
				_ = os.Stdout.Close() // tells the parent
			}
		},
	})
	if (errors.Is(err, pairing.ErrRevoked) || errors.Is(err, home.ErrGone)) && o.supervised { // a failure would be started again
		o.stdio.Notef("reins: %v", err)
		return nil
	}
	if err != nil && jsonLog && !o.detached && ctx.Err() == nil {
		log.Error("stopped", "error", err)
		return cmdutil.ExitError
	}
	if err == nil && o.flags.host && !jsonLog {
		noteAgentsLeft(o.stdio, dir)
	}
	return err
}

func noteAgentsLeft(stdio *cmdutil.IO, dir home.Dir) {
	if n := launch.LiveAgents(dir); n > 0 {
		stdio.Notef("\n"+
			"%s still alive, and will wait at the next tool call. Start reins again to carry on, or end everything with `reins down`.",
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
