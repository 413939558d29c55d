package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/keeper"
)

const modelsTime = 30 * time.Second

// Models returns those that an agent offers.
func (l *Launcher) Models(ctx context.Context, name string) ([]api.Model, *api.Failure) {
	p, failure := l.Programs.Named(name)
	if failure != nil {
		return nil, failure
	}
	path, failure := l.Programs.Find(p)
	if failure != nil {
		return nil, failure
	}
	build := path
	if info, err := os.Stat(path); err == nil {
		build = fmt.Sprint(path, info.Size(), info.ModTime())
	}
	return l.catalogues.get(p.Name, build, func() ([]api.Model, *api.Failure) { return l.listModels(ctx, p, path) })
}

// listModels starts the agent for its handshake alone. A keeper holds it, so that it is cleaned up like any run.
func (l *Launcher) listModels(ctx context.Context, p agent.Program, path string) ([]api.Model, *api.Failure) {
	id := ids.New()
	defer l.Remove(context.WithoutCancel(ctx), id)
	ctx, cancel := context.WithTimeout(ctx, modelsTime)
	defer cancel()
	models, err := l.handshake(ctx, l.Home.RunDir(id), path, p)
	if err != nil {
		return nil, &api.Failure{Code: api.CodeAgentFailed, Message: "The agent did not list its models: " + err.Error()}
	}
	return models, nil
}

func refuseAll(gate.Call) gate.Verdict {
	return gate.Verdict{Action: gate.Deny, Reason: "The agent was started only to list its models."}
}

func (l *Launcher) handshake(ctx context.Context, dir, path string, p agent.Program) ([]api.Model, error) {
	launch := agent.Launch{Settings: api.Settings{Mode: api.ModeDefault}, Probe: true}
	place := l.place(p, l.Folders.Machine.UserHome, dir, launch)
	if err := l.startKeeper(dir, slices.Concat([]string{path}, p.Command[1:]), p, place, launch); err != nil {
		return nil, err
	}
	journal, err := l.Keeper(dir).OpenJournal(keeper.Cursor{})
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	// A keeper that is gone has left the reason in its journal.
	conn, lost := l.Keeper(dir).Dial(ctx)
	if lost == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	}

	var (
		out     agent.Output
		written uint64
		stderr  string
	)
	driver := p.Start(place, launch, agent.Hooks{Judge: refuseAll}, &out)
	for !driver.Ready() {
		item, ok, err := journal.Next()
		switch {
		case err != nil:
			return nil, err
		case out.Abort != nil:
			return nil, errors.New(out.Abort.Message)
		case ctx.Err() != nil:
			return nil, errors.New("it did not answer in time")
		case ok && item.Kind == keeper.Line:
			driver.Line(item.Data, TooLarge(item), &out)
			out.Reports, out.Deltas, out.Blobs = nil, nil, nil // nobody reads them
		case ok && item.Kind == keeper.Stderr:
			stderr = text.Tail(stderr+string(item.Data), StderrBytes)
		case ok:
		case lost != nil:
			return nil, errors.New("it exited. " + strings.TrimSpace(stderr))
		case written < uint64(len(out.Writes)):
			written++
			lost = conn.Write(written, out.Writes[written-1])
		default:
			lost = conn.Wait()
		}
	}
	return driver.Models()
}
