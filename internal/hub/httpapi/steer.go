package httpapi

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/wire/steer"
)

// steerRoutes take the steer vocabulary.
type steerRoutes struct {
	loader
	ledger ledger.Sessions
}

type steerRequest struct {
	Target
	Keyed
	RawBody []byte `contentType:"text/plain"`
}

func (g steerRoutes) register(r *router) {
	op := operation(Operator, "steerSession", "POST /sessions/{id}/steer", "Prompt, cancel or answer with one chunk of the steer vocabulary")
	op.Description = "The body is the chunk, whatever its content type. Anything but an envelope is a prompt. " +
		"A malformed envelope is refused with `invalid_steer` and its `codes`."
	handle(r, op, g.steer)
}

func (g steerRoutes) steer(ctx context.Context, in *steerRequest) (out api.Steered, err error) {
	if out.Session, err = g.sessionID(in.ID); err != nil {
		return out, err
	}
	if !utf8.Valid(in.RawBody) {
		return out, problem.New(api.CodeInvalid, "The chunk is not UTF-8 text. Convert it, for example with iconv.")
	}
	frame, structured, err := steer.Decode(in.RawBody)
	if malformed, ok := errors.AsType[*steer.Error](err); ok {
		p := problem.New(api.CodeInvalidSteer, "The envelope is malformed, so nothing was done: %v.", malformed)
		for _, code := range malformed.Codes {
			p.Codes = append(p.Codes, string(code))
		}
		return out, p
	} else if err != nil {
		return out, err
	}
	made, err := g.ledger.Steer(in.caller(ctx), out.Session, frame)
	if err != nil {
		return out, err
	}
	switch frame.Kind {
	case steer.Prompt:
		p, err := g.store.Prompt(made)
		if err != nil {
			return out, err
		}
		out.Prompt = &p.Prompt
	case steer.Permission:
		ask, err := g.ask(made, nil)
		if err != nil {
			return out, err
		}
		out.Ask = &ask
	}
	s, err := g.session(out.Session, nil)
	out.Kind, out.Structured, out.Status = string(frame.Kind), structured, s.Status
	return out, err
}
