package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
)

const modelsTime = 30 * time.Second

// takeCall answers a call apart, so that a slow one holds up nothing else. No call can cost the link.
func (c *connection) takeCall(ctx context.Context, call *link.Call) error {
	h := c.host
	refusal := func(code, why string) *link.Reply {
		return &link.Reply{ID: call.ID, Failure: &api.Failure{Code: code, Message: "The host " + h.Name + " " + why}}
	}
	if !c.inHand.tryTake() {
		return c.conn.Send(ctx, refusal(api.CodeRateLimited, "has too many requests in hand. Try again in a moment."))
	}
	c.group.Go(func() error {
		defer c.inHand.free()
		var (
			reply *link.Reply
			err   error
		)
		answer := func() { reply = h.answerCall(ctx, call) }
		switch call.Method {
		case link.MethodKeys, link.MethodBranches, link.MethodModels: // two must not wait, and the last has its own bound
			err = h.catch(answer)
		default:
			err = h.inTurn(ctx, answer)
		}
		if err != nil {
			reply = refusal(api.CodeInternal, "failed on that request ("+err.Error()+").")
		}
		frame, err := link.Encode("", 0, reply)
		if err != nil {
			return c.conn.Send(ctx, refusal(api.CodeTooLarge, "cannot send its answer ("+err.Error()+")."))
		}
		return c.conn.Write(ctx, frame)
	})
	return nil
}

// inTurn serves a request of the hub's, once it is that one's turn.
func (h *Host) inTurn(ctx context.Context, serve func()) error {
	if err := h.working.take(ctx); err != nil {
		return err
	}
	defer h.working.free()
	return h.catch(serve)
}

func (h *Host) catch(serve func()) error {
	err := panics.Catch(func() error { serve(); return nil })
	if p, ok := errors.AsType[*panics.Error](err); ok {
		h.Log.Error("a request has panicked", "error", err, "stack", p.Stack)
	}
	return err
}

func (h *Host) answerCall(ctx context.Context, call *link.Call) *link.Reply {
	reply := &link.Reply{ID: call.ID}
	switch call.Method {
	case link.MethodCheck:
		if call.Cwd, reply.Failure = h.checkWorktree(ctx, call.Cwd, call.Worktree); reply.Failure == nil {
			_, _, reply.Failure = h.check(call.Agent, call.Cwd, agent.Launch{Settings: call.Settings})
		}
		if reply.Failure == nil && call.Conversation != "" {
			reply.Failure = h.conversationFree(h.claudeFolder(), call.Conversation, proc.ID{}, "Quit it, and import again.")
		}
	case link.MethodTitles:
		reply.Titles = h.titles(ctx, call.Transcripts)
	case link.MethodWorktrees, link.MethodRelease, link.MethodFolder, link.MethodFile, link.MethodDiff, link.MethodPatch:
		reply.Workspace, reply.Failure = h.answerWorkspace(ctx, call)
	case link.MethodBranches:
		reply.Workspace.Branches = branchesOf(call.Workspace.Folders)
	case link.MethodKeys:
		reply.Failure = h.typeKeys(ctx, call)
	case link.MethodModels:
		reply.Models, reply.Failure = h.models(ctx, call.Agent)
	case link.MethodJudge:
		reply.Verdicts, reply.Drafted, reply.Failure = h.judgeAll(call)
	default:
		reply.Failure = &api.Failure{Code: api.CodeUnavailable, Message: "The reins on " + h.Name + " is too old for this. Upgrade it."}
	}
	if f := reply.Failure; f != nil { // it may quote an agent or git
		masked := *f // others may share it
		masked.Message = secret.FromEnv(h.variables()).Mask(f.Message)
		reply.Failure = &masked
	}
	return reply
}

func (h *Host) models(ctx context.Context, name string) ([]api.Model, *api.Failure) {
	p, failure := h.program(name)
	if failure != nil {
		return nil, failure
	}
	path, failure := h.find(p)
	if failure != nil {
		return nil, failure
	}
	build := path
	if info, err := os.Stat(path); err == nil {
		build = fmt.Sprint(path, info.Size(), info.ModTime())
	}
	return h.catalogues.get(p.Name, build, func() ([]api.Model, *api.Failure) { return h.listModels(ctx, p, path) })
}

// listModels starts the agent for its handshake alone. A keeper holds it, so that it is cleaned up like any run.
func (h *Host) listModels(ctx context.Context, p agent.Program, path string) ([]api.Model, *api.Failure) {
	id := ids.New()
	defer h.removeFolder(context.WithoutCancel(ctx), id)
	ctx, cancel := context.WithTimeout(ctx, modelsTime)
	defer cancel()
	models, err := h.handshake(ctx, RunDir(h.Home, id), path, p)
	if err != nil {
		return nil, &api.Failure{Code: api.CodeAgentFailed, Message: "The agent did not list its models: " + err.Error()}
	}
	return models, nil
}

func refuseAll(gate.Call) gate.Verdict {
	return gate.Verdict{Action: gate.Deny, Reason: "The agent was started only to list its models."}
}

func (h *Host) handshake(ctx context.Context, dir, path string, p agent.Program) ([]api.Model, error) {
	launch := agent.Launch{Settings: api.Settings{Mode: api.ModeDefault}, Probe: true}
	place := agent.Place{Cwd: h.machine.UserHome, Env: h.environment(h.machine.UserHome, launch)}
	if err := h.startKeeper(dir, path, p, place, launch); err != nil {
		return nil, err
	}
	journal, err := keeper.OpenReader(dir, keeper.Cursor{})
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	// A keeper that is gone has left the reason in its journal.
	conn, lost := keeper.Dial(ctx, dir)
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
			driver.Line(item.Data, tooLarge(item), &out)
			out.Reports, out.Deltas, out.Blobs = nil, nil, nil // nobody reads them
		case ok && item.Kind == keeper.Stderr:
			stderr = text.Tail(stderr+string(item.Data), stderrBytes)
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
