// Package daemon runs a hub, a host or both in this process.
//
// A home has at most one of each: file locks say so, never pids. Together they
// are still joined by the real link, over the hub's own port.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/terminal/control"
)

// Options say what to run.
type Options struct {
	Home      home.Dir
	Config    home.Config
	Hub, Host bool
	Code      string // pairs a host that runs alone
	Log       *slog.Logger
	Ready     func(Started) // called once, when the hub serves and, with both, the host is online
}

// Started describes what runs.
type Started struct {
	URL    string
	Name   string
	Roots  []string
	Client *api.Client  // the owner's; nil without a hub
	Damage *home.Damage // why the host has not started beside its hub
}

// Run blocks until ctx ends, and leaves the agents running.
func Run(ctx context.Context, opts Options) (err error) {
	if err := opts.Home.Ensure(); err != nil {
		return err
	}
	var held locks
	defer func() { held.release() }()
	for _, role := range opts.roles() {
		l, err := lock(ctx, opts.Home, role)
		if err != nil {
			return err
		}
		held = append(held, l)
	}

	// The hub outlasts the host, which may have last words for it.
	hubCtx, stopHub := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	var local *localHub
	defer func() {
		stopHub()
		err = cmp.Or(group.Wait(), err)
		if local != nil {
			err = errors.Join(err, local.hub.Close())
		}
		if held.gone() { // whatever else failed, failed for that
			err = home.ErrGone
		}
	}()
	group.Go(func() error { return held.watch(hubCtx) })
	group.Go(func() error { boundLog(hubCtx, opts); return nil })
	if opts.Hub {
		if local, err = openHub(opts); err != nil {
			return err
		}
		group.Go(func() error { return local.hub.Serve(hubCtx, local.listeners...) })
	}
	if !opts.Host {
		opts.Ready(Started{URL: local.url, Client: local.client})
		<-ctx.Done()
		return nil
	}

	ready := sync.Once{}
	err = runHost(ctx, opts, local, held, func(s Started) { ready.Do(func() { opts.Ready(s) }) })
	switch damage, damaged := errors.AsType[*home.Damage](err); {
	case local == nil:
		return err
	case damaged:
		opts.Log.Error("this machine's host cannot start; the hub goes on", "error", err)
		ready.Do(func() { opts.Ready(Started{URL: local.url, Client: local.client, Damage: damage}) })
	case errors.Is(err, pairing.ErrRevoked):
		opts.Log.Warn("this machine's host was revoked, and its agents were ended; the hub goes on, and the next `reins up` joins it anew")
	default:
		return err
	}
	<-ctx.Done()
	return nil
}

// runHost calls ready once the host runs and, beside a local hub, is online.
func runHost(ctx context.Context, opts Options, local *localHub, held locks, ready func(Started)) error {
	settings, err := hostOptions(ctx, opts, local)
	if err != nil {
		return err
	}
	settings.HomeGone = held.gone
	// Before anyone is told that the host runs.
	if settings.Hooks, err = control.Listen(opts.Home); err != nil {
		return err
	}
	defer settings.Hooks.Close()
	started := Started{URL: settings.Credential.Hub, Name: settings.Name, Roots: settings.Roots}
	if local == nil {
		settings.Opened = func() { ready(started) }
		return host.Run(ctx, settings)
	}
	var waiting sync.WaitGroup
	defer waiting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waiting.Go(func() {
		if local.hub.AwaitHost(ctx, settings.Credential.HostID) {
			started.URL, started.Client = local.url, local.client
			ready(started)
		}
	})
	return host.Run(ctx, settings)
}

// Prepare does for a service what could not be asked about later: it pairs a host that
// runs alone, and unless the service is there already, makes sure that its place is free.
func Prepare(ctx context.Context, opts Options, replacing bool) error {
	if err := opts.Home.Ensure(); err != nil {
		return err
	}
	for _, role := range opts.roles() {
		if running, err := held(opts.Home, role); err != nil {
			return err
		} else if running && !replacing {
			return fmt.Errorf("a %s is already running on %s: end it with Ctrl-C or `kill %d`, which its agents outlive, and install again", role, opts.Home, pidOf(opts.Home, role))
		}
	}
	if opts.Hub {
		return nil
	}
	_, err := hostOptions(ctx, opts, nil)
	return err
}

func (o Options) roles() (roles []string) {
	if o.Hub {
		roles = append(roles, roleHub)
	}
	if o.Host {
		roles = append(roles, roleHost)
	}
	return roles
}

func machineName() string {
	name, _ := os.Hostname() // without one, the hub names the host by its id
	return strings.TrimSuffix(name, ".local")
}

func hostOptions(ctx context.Context, opts Options, local *localHub) (host.Options, error) {
	config := opts.Config.Host
	credential, err := pairing.Load(opts.Home)
	damage, damaged := errors.AsType[*home.Damage](err)
	if err != nil && !errors.Is(err, os.ErrNotExist) && (!damaged || local == nil && opts.Code == "") {
		return host.Options{}, err
	}
	name := cmp.Or(config.Name, credential.Name, machineName())
	if local != nil {
		credential, err = local.credential(ctx, opts.Home, credential, name, damage)
	} else {
		credential, err = remoteCredential(ctx, opts, credential, name, damaged)
	}
	if err != nil {
		return host.Options{}, err
	}

	roots := config.Roots
	if len(roots) == 0 {
		roots = credential.Roots
	}
	if len(roots) == 0 {
		if roots, err = defaultRoots(); err != nil {
			return host.Options{}, err
		}
	}
	if config.Labels == nil {
		config.Labels = credential.Labels
	}
	if db := &opts.Config.Hub.DB; *db != "" { // a sandbox must hide it, however it was spelled
		if *db, err = Database(opts.Home, *db); err != nil {
			return host.Options{}, err
		}
	}
	return host.Options{
		Home: opts.Home, Name: name, Roots: roots, Config: opts.Config, Credential: credential, Log: opts.Log,
		Labels: config.Labels, MaxSessions: *cmp.Or(config.MaxSessions, &credential.MaxSessions),
	}, nil
}

func defaultRoots() ([]string, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	cwd, err := os.Getwd()
	if err != nil || cwd == userHome {
		return []string{userHome}, err
	}
	return []string{cwd, userHome}, nil
}

func remoteCredential(ctx context.Context, opts Options, known pairing.Credential, name string, damaged bool) (pairing.Credential, error) {
	hub := strings.TrimRight(cmp.Or(opts.Config.Host.Hub, known.Hub), "/")
	if hub == "" || opts.Code == "" && known.Credential == "" {
		return known, errors.New("this machine is not paired with a hub: run `reins pair` there, and here the command that it prints")
	}
	if err := CheckURL(pairing.WebAddress(hub)); err != nil {
		return known, fmt.Errorf("the hub's address: %w", err)
	}
	// The command that paired a host also restarts it, though its code is spent.
	if opts.Code == "" || known.PairedWith(opts.Code) {
		known.Hub = hub
		return known, nil
	}
	var generation string
	if damaged { // not if it is missing, as in a copy of a machine that is meant to be another host
		generation, _ = hostdb.ReadGeneration(opts.Home) // without one, it joins as a new host
	}
	config := opts.Config.Host
	return pairing.Pair(ctx, opts.Home, opts.Code, generation, pairing.Credential{
		Hub: hub, Name: name, Roots: config.Roots, Labels: config.Labels, MaxSessions: *cmp.Or(config.MaxSessions, new(0)),
	})
}
