package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/dialog"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/wire/interaction"
)

// interactionRoutes show the questions on terminals in the form of the interaction protocol, and take its responses.
type interactionRoutes struct {
	loader
	ledger ledger.Asks
}

// maxResponseBytes is of the text, which may be far longer than the compact form that the protocol measures.
const maxResponseBytes = 1 << 20

// Versioned chooses a projection's form.
type Versioned struct {
	Version int `query:"version" enum:"2" doc:"2 for version 2 always. By default a managed turn is in version 1."`
}

func (v Versioned) show(step *dialog.Step) interaction.Projection {
	if public, err := step.Public(); err == nil && v.Version != 2 {
		return public
	}
	return step.Projection
}

type respondRequest struct {
	ID string `path:"id" doc:"An interaction's whole id."`
	Keyed
	Versioned
	RawBody []byte `contentType:"application/json"`
}

func (g interactionRoutes) register(r *router) {
	handle(r, operation(Viewer, "listInteractions", "GET /interactions", "List the questions on terminals, as projections"),
		func(_ context.Context, in *struct {
			Paged
			Versioned
			Session string `query:"session"`
		},
		) (_ api.Page[interaction.Projection], err error) {
			if in.Session, err = g.sessionFilter(in.Session); err != nil {
				return api.Page[interaction.Projection]{}, err
			}
			steps, err := g.steps(in.Session, in.After)
			return page(steps, in.Limit, func(s askStep) (interaction.Projection, int64) { return in.show(s.Step), s.ask.Num }), err
		})

	handle(r, operation(Viewer, "getInteraction", "GET /interactions/{id}", "Project one question"),
		func(_ context.Context, in *struct {
			ID string `path:"id" doc:"An interaction's whole id, or that of its ask."`
			Versioned
		},
		) (interaction.Projection, error) {
			found, err := g.step(in.ID)
			if err != nil {
				return interaction.Projection{}, err
			}
			return in.show(found.Step), nil
		})

	op := operation(Operator, "respondToInteraction", "POST /interactions/{id}/respond", "Answer one step")
	op.Description = "The body is a response of the interaction protocol, in either version. A refusal has the protocol's `code` and `path`."
	op.MaxBodyBytes, op.SkipValidateBody = maxResponseBytes, true
	handle(r, op, g.respond)
	r.api.OpenAPI().Paths[op.Path].Post.RequestBody.Content["application/json"].Schema = r.schema(interaction.Response{})
}

type askStep struct {
	*dialog.Step
	ask *store.Ask
}

// steps returns the next step of each question that may be on a screen now, oldest first.
func (g interactionRoutes) steps(session string, after int64) (steps []askStep, err error) {
	// In the order of an ask's life, so that one which moves on meanwhile is not missed.
	byID := map[string]askStep{}
	for _, state := range []api.AskState{api.AskOpen, api.AskAnswered, api.AskUncertain} {
		asks, err := g.store.Asks(session, state, after, math.MaxInt32)
		if err != nil {
			return nil, err
		}
		for _, ask := range asks {
			if byID[ask.ID], err = g.stepOf(ask); err != nil && !errors.Is(err, store.ErrNotFound) {
				return nil, err
			}
		}
	}
	for _, s := range byID {
		if s.Step != nil {
			steps = append(steps, s)
		}
	}
	slices.SortFunc(steps, func(a, b askStep) int { return cmp.Compare(a.ask.Num, b.ask.Num) })
	return steps, nil
}

func (g interactionRoutes) stepOf(ask *store.Ask) (askStep, error) {
	none := askStep{ask: ask}
	if ask.Dialog == nil {
		return none, nil
	}
	s, err := g.store.Session(ask.Session)
	if err != nil {
		return none, err
	}
	if ask.State == api.AskUncertain { // which is final, so it is shown only until the session asks again
		if later, err := g.store.Asks(s.ID, "", ask.Num, 1); err != nil || len(later) > 0 {
			return none, err
		}
	}
	return askStep{dialog.Next(s, ask, time.Now()), ask}, nil
}

func (g interactionRoutes) step(id string) (askStep, error) {
	steps, err := g.steps("", 0)
	if i := slices.IndexFunc(steps, func(s askStep) bool { return s.InteractionID == id || s.ask.ID == id }); i >= 0 {
		return steps[i], nil
	} else if err == nil {
		err = problem.New(api.CodeNotFound,
			"No terminal shows the step %q now. It may have been answered: list the interactions again.", text.Line(id, 60))
	}
	return askStep{}, err
}

func (g interactionRoutes) respond(ctx context.Context, in *respondRequest) (out api.Responded, err error) {
	found, err := g.step(in.ID)
	if err != nil {
		// A step that has passed is found by its subject, so that the caller hears what became of it.
		var late interaction.Response
		_ = json.Unmarshal(in.RawBody, &late) // it is checked in full below
		ask, missing := g.store.Ask(cmp.Or(late.Subject.ID(), late.TurnID))
		if missing != nil || late.InteractionID != in.ID {
			return out, err
		}
		found.ask = ask
	}
	id, err := g.ledger.Respond(in.caller(ctx), found.ask.ID, in.RawBody)
	if err != nil {
		return out, err
	}
	ask, err := g.store.Ask(id)
	if err != nil {
		return out, err
	}
	next, err := g.stepOf(ask)
	out.Ask = ask.Ask
	if next.Step != nil && ask.State == api.AskOpen {
		out.Next = new(in.show(next.Step))
	}
	return out, err
}
