package terminals

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/control"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/terminal/typist"
)

const typingTime = time.Minute

// effects carries out what a hooked driver asks for: it replies to hooks, and presses keys beside the worker.
type effects struct {
	run     *run.Run
	ctx     context.Context
	cancel  func()
	waiting map[string]chan json.RawMessage // hooks, by their process
	typists sync.WaitGroup
	keys    sync.Mutex // one at a time
}

// typed is the outcome of an effect that presses keys.
type typed struct {
	ref     string
	err     error
	escaped string // a denial's message as it was typed, if that differs
}

func (t typed) report(driver *hooked.Driver, out *agent.Output) {
	if t.escaped != "" {
		out.Notice(api.LevelInfo, "prompt_escaped", "So that it is no command and reads no file in, the message was typed as: "+t.escaped)
	}
	driver.Typed(t.ref, t.err, out)
}

func startEffects(ctx context.Context, r *run.Run) *effects {
	ctx, cancel := context.WithCancel(ctx)
	return &effects{run: r, ctx: ctx, cancel: cancel, waiting: map[string]chan json.RawMessage{}}
}

func (e *effects) stop() {
	for _, reply := range e.waiting {
		close(reply) // they come again, or fall back
	}
	e.cancel()
	e.typists.Wait()
}

// awaitReply notes where a hook wants its reply. An earlier connection of the same hook gets none.
func (e *effects) awaitReply(hook string, reply chan json.RawMessage) {
	if before := e.waiting[hook]; before != nil {
		close(before)
	}
	e.waiting[hook] = reply
}

func (e *effects) forgetHook(hook string) { delete(e.waiting, hook) }

// carryOut takes the effects of a step that is stored.
func (e *effects) carryOut(all []hooked.Effect, target typist.Target, inbox control.Inbox) {
	for _, effect := range all {
		switch {
		case effect.Reply != nil:
			if reply := e.waiting[effect.Ref]; reply != nil {
				reply <- effect.Reply
				e.forgetHook(effect.Ref)
			}
		case effect.Hint != "":
			e.typists.Go(func() {
				if err := inbox.Post(effect.Hint); err != nil {
					_, _ = e.run.Tell(e.ctx, typed{ref: effect.Ref, err: err}) // without this the keys are next too, but later
				}
			})
		default:
			e.typists.Go(func() {
				if outcome := e.press(target, effect); e.ctx.Err() == nil {
					_, _ = e.run.Tell(e.ctx, outcome) // a run that fails starts over, with these keys in doubt
				}
			})
		}
	}
}

func (e *effects) press(target typist.Target, effect hooked.Effect) typed {
	e.keys.Lock()
	defer e.keys.Unlock()
	ctx, cancel := context.WithTimeout(e.ctx, typingTime)
	defer cancel()
	outcome := typed{ref: effect.Ref}
	switch {
	case effect.Interrupt:
		outcome.err = typist.Interrupt(ctx, target)
	case effect.Answer != nil:
		outcome.escaped, outcome.err = typist.Answer(ctx, target, effect.Answer.Fingerprint, effect.Answer.Answer)
	default:
		outcome.err = typist.Prompt(ctx, target, effect.Prompt)
	}
	return outcome
}
