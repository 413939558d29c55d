// Package host runs agents on one machine for a hub. It only joins the parts, which are in the packages below it.
//
// Agents belong to their keepers, so they outlive the host, and the next host adopts them.
package host

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/crash"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/undo"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
)

// drainTime is how long a host that is shutting down gives the hub to hear of runs that have ended.
const drainTime = 3 * time.Second

// Options are a host's settings.
type Options struct {
	Home       home.Dir
	Name       string
	Roots      []string // absolute
	Config     home.Config
	Credential pairing.Credential
	Log        *slog.Logger
	HomeGone   func() bool // reports whether Home is missing just now
	Opened     func()      // if set, is called once the host's files have proved sound

	Labels      []string
	MaxSessions int // 0: any number

	// Hooks is the socket of agents' hooks and tools. Without it, no agent in a terminal is followed.
	Hooks *control.Server
	// Outside is nil but in tests.
	Outside *Outside
}

// Outside is how a host reaches the processes that it starts.
type Outside struct {
	Programs   []agent.Program
	Keeper     func(dir string) launch.Keeper
	Executable func() (string, error) // that keepers run
	// ProbeSandbox is [sandbox.Available].
	ProbeSandbox func() error
}

// Run serves until ctx ends or the hub refuses the credential, and leaves the agents
// running unless it was revoked. The caller makes sure that it is the only host on its home.
func Run(ctx context.Context, opts Options) (err error) {
	if opts.Outside == nil {
		opts.Outside = &Outside{
			Programs: launch.Configured(opts.Config.Agents), Keeper: launch.KeeperIn, Executable: launch.PinOnce(opts.Home),
			ProbeSandbox: sandbox.Available,
		}
	}
	db, err := hostdb.Open(opts.Home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	h := &host{Options: opts, db: db, scrubber: newScrubber(db, opts.Log)}
	// Before any run is adopted, so that no call is judged without the rules.
	if err := h.load(); err != nil {
		return err
	}
	if opts.Opened != nil {
		opts.Opened()
	}
	crashes := crash.Open(opts.Home)
	defer crashes.Close()

	// The link and the runs outlast ctx by the drain.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	h.join(life, crashes)
	var chores sync.WaitGroup
	stop := func() {
		end()
		chores.Wait()
		h.tunnels.Wait()
		h.runs.Wait()
	}
	defer stop()
	// Now, before an upgrade can replace the file. A failure is reported by the run that needs it.
	chores.Go(func() { _, _ = opts.Outside.Executable() })
	if err := h.runs.Adopt(); err != nil {
		return err
	}
	chores.Go(func() { h.scrubber.run(life) })
	chores.Go(func() { h.watcher.Run(life) })
	chores.Go(func() { h.leftovers.Run(life) })
	chores.Go(func() { h.folders.ExpireTrash(life) })
	chores.Go(func() { undo.Turns{Folders: h.folders, Runs: h.runs}.Expire(life) })
	chores.Go(func() { h.launcher.Sandboxes.ExpireCaches(life) })
	if opts.Hooks != nil {
		chores.Go(func() { opts.Hooks.Serve(life, h.hookHandler(life)) })
	}
	unlinked := make(chan error, 1)
	chores.Go(func() { unlinked <- h.uplink.Run(life) })

	select {
	case <-ctx.Done():
		if opts.HomeGone() {
			defer h.endHomeless(context.WithoutCancel(ctx), h.runs.All())
		} else {
			h.runs.Drain(drainTime)
		}
		h.uplink.Leave("the host is shutting down")
		end()
		<-unlinked // cancelled, as asked
		return nil
	case err := <-unlinked:
		if errors.Is(err, pairing.ErrRevoked) { // nobody could watch or stop the agents any more
			stop()
			return errors.Join(err, launch.EndAgents(context.WithoutCancel(ctx), opts.Home))
		}
		return err
	}
}

// endHomeless ends the agents whose folders have gone, as nothing could find them again. Older keepers do not notice that.
func (h *host) endHomeless(ctx context.Context, runs []*run.Run) {
	var ending sync.WaitGroup
	for _, r := range runs {
		if !r.Keeper.Alive() {
			ending.Go(func() { h.launcher.Remove(ctx, r.ID) })
		}
	}
	ending.Wait()
}

// CheckFiles returns the damage to a home's host.json and host.db. It changes neither.
func CheckFiles(dir home.Dir) (found []*home.Damage) {
	_, credentialErr := pairing.Load(dir)
	_, dbErr := hostdb.ReadGeneration(dir)
	for _, err := range []error{credentialErr, dbErr} {
		if damage, ok := errors.AsType[*home.Damage](err); ok {
			found = append(found, damage)
		}
	}
	return found
}
