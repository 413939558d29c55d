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
		serve := func() { reply = h.answerCall(ctx, call) }
		switch call.Method {
		case "keys", "branches", "models": // two must not wait, and the last has its own bound
			err = h.catch(serve)
		default:
			err = h.inTurn(ctx, serve)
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

func answer[R link.Request[A], A any](ctx context.Context, call *link.Call, handle func(context.Context, R) (A, *api.Failure)) *link.Reply {
	var request R
	if err := call.Read(&request); err != nil {
		return &link.Reply{Failure: &api.Failure{Code: api.CodeInvalid, Message: err.Error()}}
	}
	result, failure := handle(ctx, request)
	reply, err := request.Method().Reply(result)
	if err != nil {
		failure = &api.Failure{Code: api.CodeInternal, Message: err.Error()}
	}
	if failure != nil {
		return &link.Reply{Failure: failure}
	}
	return reply
}

func (h *Host) answerCall(ctx context.Context, call *link.Call) (reply *link.Reply) {
	switch call.Method {
	case "check":
		reply = answer(ctx, call, func(ctx context.Context, r link.Check) (_ link.Done, failure *api.Failure) {
			if r.Cwd, failure = h.checkWorktree(ctx, r.Cwd, r.Worktree); failure == nil {
				_, _, failure = h.check(r.Agent, r.Cwd, agent.Launch{Settings: r.Settings})
			}
			if failure == nil && r.Conversation != "" {
				failure = h.conversationFree(h.claudeFolder(), r.Conversation, proc.ID{}, "Quit it, and import again.")
			}
			return link.Done{}, failure
		})
	case "titles":
		reply = answer(ctx, call, func(ctx context.Context, r link.Titles) (map[string]string, *api.Failure) {
			return h.titles(ctx, r.Transcripts), nil
		})
	case "worktrees":
		reply = answer(ctx, call, h.answerWorktrees)
	case "release":
		reply = answer(ctx, call, h.answerRelease)
	case "folder":
		reply = answer(ctx, call, h.answerFolder)
	case "file":
		reply = answer(ctx, call, h.answerFile)
	case "diff":
		reply = answer(ctx, call, h.answerDiff)
	case "patch":
		reply = answer(ctx, call, h.answerPatch)
	case "branches":
		reply = answer(ctx, call, func(_ context.Context, r link.Branches) (map[string]string, *api.Failure) {
			return branchesOf(r.Folders), nil
		})
	case "keys":
		reply = answer(ctx, call, func(ctx context.Context, r link.TypeKeys) (link.Done, *api.Failure) {
			return link.Done{}, h.typeKeys(ctx, r)
		})
	case "models":
		reply = answer(ctx, call, func(ctx context.Context, r link.ListModels) ([]api.Model, *api.Failure) {
			return h.models(ctx, r.Agent)
		})
	case "judge":
		reply = answer(ctx, call, func(_ context.Context, r link.Judge) (v link.Verdicts, failure *api.Failure) {
			v.InForce, v.Drafted, failure = h.judgeAll(r)
			return v, failure
		})
	default:
		reply = &link.Reply{Failure: &api.Failure{Code: api.CodeUnavailable, Message: "The reins on " + h.Name + " is too old for this. Upgrade it."}}
	}
	reply.ID = call.ID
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
	place := agent.Place{Command: p.Command, Cwd: h.machine.UserHome, Env: h.environment(h.machine.UserHome, launch)}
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
