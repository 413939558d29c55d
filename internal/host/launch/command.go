package launch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/sandbox"
)

const (
	// outputPause gathers a command's lines into batches, as each batch costs a commit.
	outputPause = 100 * time.Millisecond
	// batchBytes is about the most that one batch has.
	batchBytes = 1 << 20
)

// Command is a shell command that the host runs for a session. A keeper holds it, so it runs at most once and outlasts the host.
// It gets no input, and whatever it leaves running ends with it.
type Command struct {
	Dir      string // its own, as from [CommandDir]
	Cwd      string // without symlinks
	Line     string
	Env      []string // beside what an agent would have
	Deadline time.Time
	Stop     <-chan struct{} // ends it early; may be nil
	Replayed bool            // its caller stores no cursor, so its keeper must keep all of its output

	// A sandboxed command gets a sandbox of its own, with the walls that its session's agent would have.
	api.Confinement
	Session, Agent string
}

// Exit is how a [Command] has ended.
type Exit struct {
	Code int    `json:"code"`           // -1 unless it exited by itself
	How  string `json:"how"`            // completes "The command ..."
	Cut  bool   `json:"cut,omitempty"`  // it was stopped, lost or never started, so it has given no verdict
	Late bool   `json:"late,omitempty"` // it was stopped at its deadline
}

func cutShort(how string) Exit { return Exit{Code: -1, How: how, Cut: true} }

// CommandDir returns the folder of one of a run's commands. Its base name marks the command's processes.
func CommandDir(runDir, name string) string {
	return filepath.Join(runDir, sandboxes.CommandsFolder, filepath.Base(runDir)+"-"+name)
}

// RemoveCommand deletes the folder of a command that has ended. With commits, any that have not left its sandbox go to the trash.
func (l *Launcher) RemoveCommand(ctx context.Context, dir string, commits bool) {
	if !commits || l.Sandboxes.Of(dir).Salvage(ctx) == nil {
		_ = sandbox.RemoveAll(dir) // else it goes with the run's
	}
}

// Run starts a command unless that has been done, and follows it to its end. It gives take the whole lines that follow from, in
// batches, each with the cursor after it. It fails if ctx ends, or the disk or take fails: the caller then runs it again.
func (l *Launcher) Run(ctx context.Context, c Command, from keeper.Cursor, take func([]byte, keeper.Cursor) error) (Exit, error) {
	k := l.Keeper(c.Dir)
	if started := k.Alive() || k.Finished() || k.Agent().PID != 0; !started {
		select {
		case <-c.Stop:
			return cutShort("was cancelled before it had started"), nil
		default:
		}
		if !time.Now().Before(c.Deadline) {
			return cutShort("was not started, as it was cancelled or its time had passed"), nil
		}
		if err := l.startCommand(ctx, c); ctx.Err() != nil {
			return Exit{}, ctx.Err()
		} else if err != nil {
			return cutShort("could not be started: " + err.Error()), nil
		}
	}
	exit, err := followCommand(ctx, k, c, from, take)
	if err == nil {
		err = k.End(ctx)
	}
	if broken := l.Sandboxes.Of(c.Dir).Failure(); broken != nil {
		exit = cutShort("was ended by its sandbox (" + broken.Message + ")")
	}
	return exit, err
}

func (l *Launcher) startCommand(ctx context.Context, c Command) error {
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	argv, env := []string{shell}, narrow(os.Environ(), l.Config, nil, c.Cwd)
	if c.Sandboxed {
		request := l.sandboxRequest(Spec{
			Program: agent.Program{Name: c.Agent, Command: argv}, Path: shell, Cwd: c.Cwd, Dir: c.Dir, Session: c.Session,
			Launch: agent.Launch{Confinement: c.Confinement},
		}, agent.Place{}, os.Environ())
		if failure := l.Sandboxes.Prepare(ctx, request); failure != nil {
			return errors.New(failure.Message)
		}
		warden, err := l.Sandboxes.Warden(c.Dir)
		if err != nil {
			return err
		}
		argv, env = slices.Concat(warden, argv), request.Env
	}
	exe, err := l.Executable()
	if err != nil {
		return err
	}
	return l.Keeper(c.Dir).Start(exe, keeper.Spec{
		Path: argv[0], Args: append(argv[1:], "-c", "exec </dev/null 2>&1; "+c.Line), Dir: c.Cwd,
		Env: slices.Concat(env, c.Env), JournalCap: l.Config.JournalCap(),
	})
}

func followCommand(ctx context.Context, k Keeper, c Command, from keeper.Cursor, take func([]byte, keeper.Cursor) error) (Exit, error) {
	lost := cutShort("was cut off, as its keeper was killed or the machine restarted. It may have done some of its work")
	journal, err := k.OpenJournal(from)
	if err != nil {
		return lost, nil
	}
	defer journal.Close()
	watch, err := watchKeeper(ctx, k)
	if err != nil {
		return Exit{}, err
	}
	defer watch.close()
	late := time.After(time.Until(c.Deadline))
	for {
		gone := watch.hasHungUp() // first, so that all that it wrote is read
		batch, next, status, err := readBatch(journal)
		if len(batch) > 0 {
			if err := take(batch, next); err != nil {
				return Exit{}, err
			}
			if !c.Replayed {
				watch.trim(next)
			}
		}
		switch {
		case status != nil && status.Stopped && !time.Now().Before(c.Deadline):
			return Exit{Code: -1, How: "was ended before it had finished, as its time was up", Cut: true, Late: true}, nil
		case status != nil:
			return exitOf(status), nil
		case err != nil, gone && len(batch) == 0 && !k.Alive():
			return lost, nil
		case gone && len(batch) == 0:
			return Exit{}, errors.New("the keeper of a command hung up")
		case len(batch) >= batchBytes:
			link.Signal(watch.news)
		case len(batch) > 0:
			select {
			case <-watch.hungUp:
			case <-time.After(outputPause):
			}
		}
		select {
		case <-ctx.Done():
			return Exit{}, ctx.Err()
		case <-watch.news:
		case <-watch.hungUp:
		case <-c.Stop:
			c.Stop = nil
			watch.stop()
		case <-late:
			watch.stop()
		}
	}
}

// readBatch leaves the cursor before the exit, so that whoever starts again from it finds that too.
func readBatch(journal Journal) (batch []byte, next keeper.Cursor, _ *keeper.Status, _ error) {
	for next = journal.Cursor(); len(batch) < batchBytes; next = journal.Cursor() {
		item, ok, err := journal.Next()
		switch {
		case err != nil || !ok:
			return batch, next, nil, err
		case item.Kind == keeper.Exit:
			return batch, next, item.Exit, nil
		case item.Kind == keeper.Line, item.Kind == keeper.Stderr:
			batch = append(append(batch, item.Data...), '\n')
		}
	}
	return batch, next, nil, nil
}

func exitOf(status *keeper.Status) Exit {
	switch {
	case status.Error != "":
		return cutShort("could not be started: " + status.Error)
	case status.Stopped:
		return cutShort("was ended before it had finished, by a cancel or a stop")
	case status.Signal != "":
		return Exit{Code: -1, How: "was killed by " + status.Signal}
	}
	return Exit{Code: status.Code, How: "exited with status " + strconv.Itoa(status.Code)}
}

// keeperWatch is a connection to a keeper that may have gone already. A failed write shows as a hang-up, so none is reported.
type keeperWatch struct {
	conn   KeeperConn // nil if it had
	news   chan struct{}
	hungUp chan struct{}
}

func watchKeeper(ctx context.Context, k Keeper) (keeperWatch, error) {
	w := keeperWatch{news: make(chan struct{}, 1), hungUp: make(chan struct{})}
	conn, err := k.Dial(ctx)
	if errors.Is(err, keeper.ErrGone) {
		close(w.hungUp)
		return w, nil
	} else if err != nil {
		return w, err
	}
	w.conn = conn
	go func() {
		defer close(w.hungUp)
		for conn.Wait() == nil {
			link.Signal(w.news)
		}
	}()
	return w, nil
}

func (w keeperWatch) hasHungUp() bool {
	select {
	case <-w.hungUp:
		return true
	default:
		return false
	}
}

func (w keeperWatch) trim(at keeper.Cursor) {
	if w.conn != nil {
		_ = w.conn.Trim(at)
	}
}

func (w keeperWatch) stop() {
	if w.conn != nil {
		_ = w.conn.Stop()
	}
}

func (w keeperWatch) close() {
	if w.conn != nil {
		_ = w.conn.Close()
	}
	<-w.hungUp
}
