package httpapi

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/preview"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/tunnel"
)

// backgroundTime is more than a host takes to end a command that ignores SIGTERM.
const backgroundTime = 20 * time.Second

// backgroundRoutes are about the commands that a session has left running, and the previews of their servers.
type backgroundRoutes struct {
	loader
	ledger  ledger.Previews
	links   *hostlink.Hosts
	tunnels *hostlink.Tunnels
	address preview.Address
}

type commandTarget struct {
	Target
	Command string `path:"command" maxLength:"100" doc:"A command's id, or any prefix that only it has."`
}

func (g backgroundRoutes) register(r *router) {
	handle(r, operation(Operator, "listBackground", "GET /sessions/{id}/background", "List the commands that a session runs in the background"),
		func(ctx context.Context, in *Target) (api.Page[api.BackgroundCommand], error) {
			s, err := g.storedSession(in.ID)
			if err != nil {
				return api.Page[api.BackgroundCommand]{}, err
			}
			commands, err := g.commands(ctx, s)
			return api.Page[api.BackgroundCommand]{Items: append([]api.BackgroundCommand{}, commands...)}, err
		})

	handle(r, operation(Operator, "readBackground", "GET /sessions/{id}/background/{command}/output", "Read the end of such a command's output"),
		func(ctx context.Context, in *commandTarget) (api.BackgroundOutput, error) {
			s, err := g.storedSession(in.ID)
			if err != nil {
				return api.BackgroundOutput{}, err
			}
			return hostlink.Ask(ctx, g.links, s.Host, link.ReadBackground{BackgroundCommand: in.of(s)}, backgroundTime)
		})

	handle(r, operation(Operator, "stopBackground", "POST /sessions/{id}/background/{command}/stop", "End such a command, and nothing else"),
		func(ctx context.Context, in *commandTarget) (api.BackgroundCommand, error) {
			s, err := g.storedSession(in.ID)
			if err != nil {
				return api.BackgroundCommand{}, err
			}
			return ledger.StopCommand(g.ledger.Store, ledger.Caller{Token: tokenOf(ctx)}, s, in.Command, func() (api.BackgroundCommand, error) {
				// The host carries on if the caller leaves, and the audit needs its answer.
				return hostlink.Ask(context.WithoutCancel(ctx), g.links, s.Host, link.StopBackground{BackgroundCommand: in.of(s)}, backgroundTime)
			})
		})

	create := created(operation(Operator, "createPreview", "POST /sessions/{id}/previews", "Mint a link to a server that a session runs"))
	create.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		request, _ := humago.Unwrap(ctx)
		next(huma.WithValue(ctx, unreachableKey{}, g.address.CheckReach(request)))
	}}
	handle(r, create, g.createPreview)

	r.serve(unlisted(Hosts, "GET "+tunnel.Path+"/{tunnel}"), asHost(g.tunnels.Serve))
}

// unreachableKey has the refusal, if any, of a caller who could not open a preview.
type unreachableKey struct{}

func (t commandTarget) of(s *store.Session) link.BackgroundCommand {
	return link.BackgroundCommand{Run: s.Run, Command: t.Command}
}

func (g backgroundRoutes) commands(ctx context.Context, s *store.Session) ([]api.BackgroundCommand, error) {
	if s.State == api.StateEnded {
		return nil, nil
	}
	return hostlink.Ask(ctx, g.links, s.Host, link.ListBackground{Run: s.Run}, backgroundTime)
}

func (g backgroundRoutes) createPreview(ctx context.Context, in *struct {
	Target
	Body *api.NewPreview
},
) (api.Preview, error) {
	caller := ledger.Caller{Token: tokenOf(ctx)}
	s, err := g.storedSession(in.ID)
	if err == nil {
		err = g.ledger.MayPreview(caller, s)
	}
	if err == nil {
		err, _ = ctx.Value(unreachableKey{}).(error)
	}
	if err != nil {
		return api.Preview{}, err
	}
	commands, err := g.commands(ctx, s)
	if err != nil {
		return api.Preview{}, err
	}
	port, err := choosePort(commands, cmp.Or(in.Body, new(api.NewPreview)).Port)
	if err != nil {
		return api.Preview{}, err
	}
	code, pass, err := g.ledger.CreateLink(caller, s.ID, port)
	return api.Preview{URL: g.address.Link(code, pass), Port: port, ExpiresAt: pass.Until}, err
}

// choosePort takes 0 for the only one.
func choosePort(commands []api.BackgroundCommand, wanted int) (int, error) {
	var ports []int
	for _, c := range commands {
		ports = append(ports, c.Ports...)
	}
	ports = slices.Compact(slices.Sorted(slices.Values(ports)))
	var listed []string
	for _, port := range ports[:min(len(ports), 20)] {
		listed = append(listed, strconv.Itoa(port))
	}
	switch {
	case slices.Contains(ports, wanted):
		return wanted, nil
	case len(ports) == 0:
		return 0, problem.New(api.CodeNotListening, "No command of this session listens on a port. Ask its agent to start the server in the background.")
	case wanted != 0:
		return 0, problem.New(api.CodeNotListening, "No command of this session listens on port %d. It has %s.", wanted, strings.Join(listed, ", "))
	case len(ports) > 1:
		return 0, problem.New(api.CodeInvalid, "This session listens on several ports: %s. Name one.", strings.Join(listed, ", "))
	}
	return ports[0], nil
}
