package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/daemon"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host"
)

// hostingCommands are those that run a hub or a host, or look after one.
func (a *app) hostingCommands() []*cobra.Command {
	return []*cobra.Command{a.upCommand(), a.downCommand(), a.hubCommand(), a.hostCommand(), a.serviceCommand(), a.dbCommand(), a.trustCommand(), a.doctorCommand()}
}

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

func (a *app) servingCommand(use, short string, s *serving) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Args: takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), s) },
	}
	s.addFlags(cmd)
	f := cmd.Flags()
	f.BoolVar(&s.detach, "detach", false, "run in the background, logging to "+daemon.LogFile+" in the reins home")
	f.BoolVar(&s.detached, "detached", false, "")
	f.BoolVar(&s.supervised, "supervised", false, "")
	_ = f.MarkHidden("detached")
	_ = f.MarkHidden("supervised")
	return cmd
}

func (s *serving) addPairingFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.flags.Host.Hub, "hub", "", "the hub's `URL`")
	cmd.Flags().StringVar(&s.code, "code", "", "a one-time `CODE` from reins pair")
}

func (s *serving) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	s.given = f.Changed
	f.StringVar(&s.logFormat, "log-format", "", "log in this `FORMAT`: text or json (default text)")
	f.StringVar(&s.logLevel, "log-level", "", "log from this `LEVEL` up: debug, info, warn or error")
	if s.hub {
		f.StringVar(&s.flags.Hub.Listen, "listen", "", "the `ADDR` to serve on (default "+daemon.DefaultListen+")")
		f.StringVar(&s.flags.Hub.DB, "db", "", "a SQLite file's path or a postgres:// `URL` (default hub.db in the reins home)")
		f.StringVar(&s.flags.Hub.PublicURL, "public-url", "", "the `URL` by which other machines reach the hub; may end in a base path")
		f.StringVar(&s.flags.Hub.TLSCert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`, read again when it is renewed")
		f.StringVar(&s.flags.Hub.TLSKey, "tls-key", "", "the certificate's key, in a PEM `FILE`")
		f.BoolVar(&s.flags.Hub.InsecureHTTP, "insecure-http", false, "allow plain HTTP beyond loopback, which shows tokens to the network")
	}
	if s.host {
		f.StringVar(&s.flags.Host.Name, "name", "", "the host's `NAME` (default: the machine's)")
		f.StringArrayVar(&s.flags.Host.Roots, "root", nil, "a `DIR` that sessions may run under; repeatable (default: this folder and your home)")
		f.StringArrayVar(&s.flags.Host.Labels, "label", nil, "a `LABEL` by which reins run --host can pick this host; repeatable")
		s.flags.Host.MaxSessions = f.Int("max-sessions", 0, "run `N` agents at a time at most (default any number)")
	}
}

func (a *app) serve(ctx context.Context, s *serving) error {
	dir, err := a.home()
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
		return a.welcome(ctx, dir, greeting, s.hub)
	}

	var agents []string
	for _, p := range installedAgents(config) {
		agents = append(agents, p.Name)
	}
	log, forMachines := config.Log.Logger(a.stderr, s.level), config.Log.Format.JSON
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
			_ = a.welcome(ctx, dir, strings.Join(greeting, "\n"), s.hub && !s.detached && !s.supervised && !forMachines)
			if s.detached {
				_ = os.Stdout.Close() // tells the parent
			}
		},
	})
	if (errors.Is(err, host.ErrRevoked) || errors.Is(err, home.ErrGone)) && s.supervised { // a failure would be started again
		a.notef("reins: %v", err)
		return nil
	}
	if err != nil && forMachines && !s.detached && ctx.Err() == nil {
		log.Error("stopped", "error", err)
		return exitError
	}
	if err == nil && s.host && !forMachines {
		a.noteAgentsLeft(dir)
	}
	return err
}

func (a *app) noteAgentsLeft(dir home.Dir) {
	if n := host.LiveAgents(dir); n > 0 {
		a.notef("\n%s still alive, and will wait at the next tool call. Start reins again to carry on, or end everything with `reins down`.",
			counted(n, "agent is", "agents are"))
	}
}

// welcome prints a greeting and, in the same write, a sign-in link for the home's hub.
func (a *app) welcome(ctx context.Context, dir home.Dir, greeting string, withLink bool) error {
	rows := []string{ui.Clean(greeting)}
	if !withLink {
		return a.printRows(rows)
	}
	if logins, _ := dir.ReadLogins(); logins.Chosen {
		rows = append(rows, "", ui.Line("Commands here use your login to "+logins.URL+". `reins logout` returns them to this hub's own."))
	}
	invite, err := ownInvite(ctx, dir)
	if err != nil {
		return a.printRows(append(rows, "", ui.Line("There is no sign-in link ("+err.Error()+"). Try `reins invite`.")))
	}
	return a.printRows(slices.Concat(rows, []string{""}, inviteRows(a.style(), invite)))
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

// config lays the flags over the variables and the file.
func (s *serving) config(dir home.Dir) (home.Config, error) {
	c, err := dir.LoadConfig()
	if err != nil {
		return c, err
	}
	if s.given("log-format") {
		err = c.Log.Format.UnmarshalText([]byte(s.logFormat))
	}
	if s.given("log-level") && err == nil {
		err = c.Log.Level.UnmarshalText([]byte(s.logLevel))
	}
	if err != nil {
		return c, usageError{err}
	}
	hub, host := s.flags.Hub, s.flags.Host
	c.Hub.Listen, c.Hub.DB, c.Hub.PublicURL = cmp.Or(hub.Listen, c.Hub.Listen), cmp.Or(hub.DB, c.Hub.DB), cmp.Or(hub.PublicURL, c.Hub.PublicURL)
	c.Hub.TLSCert, c.Hub.TLSKey = cmp.Or(hub.TLSCert, c.Hub.TLSCert), cmp.Or(hub.TLSKey, c.Hub.TLSKey)
	if s.given("insecure-http") {
		c.Hub.InsecureHTTP = hub.InsecureHTTP
	}
	c.Host.Name, c.Host.Hub = cmp.Or(host.Name, c.Host.Name), cmp.Or(host.Hub, c.Host.Hub)
	if s.given("label") {
		if c.Host.Labels, err = home.Labels(host.Labels); err != nil {
			return c, usagef("--label: %w", err)
		}
	}
	if s.given("max-sessions") {
		if c.Host.MaxSessions = host.MaxSessions; *host.MaxSessions < 0 {
			return c, usagef("--max-sessions cannot be negative")
		}
	}
	if len(host.Roots) > 0 {
		c.Host.Roots = nil
	}
	for _, root := range host.Roots {
		abs, err := folder(root)
		if err != nil {
			return c, fmt.Errorf("--root: %w", err)
		}
		c.Host.Roots = append(c.Host.Roots, abs)
	}
	return c, nil
}

// folder returns the absolute path of one that exists.
func folder(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s", path)
	}
	return filepath.Abs(path)
}
