package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/build"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/store"
	"github.com/reins/reins/internal/text"
)

const (
	settleTime = 1500 * time.Millisecond // that a hub which has just started gives its hosts to connect
	checkTime  = time.Second
	modelsTime = 45 * time.Second
)

func (r router) hostRoutes() {
	handle(r, operation("listHosts", "GET /hosts", "List hosts"),
		func(_ context.Context, in *Paged) (api.Page[api.Host], error) {
			rows, err := r.store.JoinedHosts(in.After, in.Limit+1)
			return page(rows, in.Limit, func(h *store.Host) (api.Host, int64) { return h.Host, h.Num }), err
		})

	handle(r, operation("revokeHost", "POST /hosts/{id}/revoke", "Cut a host off, and end its runs"),
		func(ctx context.Context, in *action) (api.Host, error) { return r.revokeHost(in.caller(ctx), in.ID) })

	handle(r, created(operation("createPairCode", "POST /pair-codes", "Mint a code with which one host may join")),
		func(ctx context.Context, in *Keyed) (api.PairCode, error) {
			code, err := r.ledger.CreatePairCode(in.caller(ctx))
			code.URL = r.URL
			return code, err
		})

	handle(r, operation("configureHost", "POST /hosts/{id}/configure", "Change a host's settings of protocol 9, as far as its owner allows"),
		func(ctx context.Context, in *actionWith[api.ConfigureHost]) (api.HostSettings, error) {
			return r.configureHost(ctx, in.caller(ctx), in.ID, in.Body)
		})

	handle(r, operation("listModels", "GET /models", "Ask an agent for its models and efforts"),
		func(ctx context.Context, in *struct {
			Host  string `query:"host"`
			Agent string `query:"agent" doc:"Default: the host's only agent, or else claude."`
		},
		) (api.Page[api.Model], error) {
			host, err := r.chooseHost(ctx, in.Host)
			if err != nil {
				return api.Page[api.Model]{}, err
			}
			name, err := chooseAgent(host, in.Agent)
			if err != nil {
				return api.Page[api.Model]{}, err
			}
			reply, err := r.call(ctx, host.ID, &link.Call{Method: link.MethodModels, Agent: name}, modelsTime)
			if err != nil {
				return api.Page[api.Model]{}, orOffline(err, host)
			}
			return api.Page[api.Model]{Items: append([]api.Model{}, reply.Models...)}, nil
		})
}

func (h *Hub) pair(w http.ResponseWriter, r *http.Request) error {
	var req link.PairRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return problem.New(api.CodeInvalid, "The request is not valid: %v.", err)
	}
	pairing, err := h.ledger.Pair(req)
	if err == nil {
		base := strings.TrimRight(h.URL, "/")
		pairing.ControllerURL, pairing.DecisionURL = "ws"+strings.TrimPrefix(base, "http")+link.PathSocket, base+link.PathDecisions
		pairing.Capabilities = []string{link.Capability}
		writeJSON(w, http.StatusCreated, "application/json", pairing)
	}
	return err
}

func (h *Hub) placeOn(ctx context.Context, host *store.Host, req api.NewSession) (at ledger.Placement, err error) {
	at = ledger.Placement{Host: host.ID, Cwd: req.Cwd}
	if at.Agent, err = chooseAgent(host, req.Agent); err != nil {
		return at, err
	}
	if offered, ok := host.Capabilities[at.Agent]; ok {
		at.Capabilities = &offered
	}
	if at.Cwd == "" && len(host.Roots) > 0 {
		at.Cwd = host.Roots[0]
	}
	return at, h.check(ctx, host.ID, &link.Call{Agent: at.Agent, Cwd: at.Cwd, Worktree: req.Worktree, Settings: req.Settings})
}

func chooseAgent(host *store.Host, wanted string) (string, error) {
	if name := cmp.Or(wanted, host.DefaultAgent()); name != "" {
		return name, nil
	}
	return "", problem.New(api.CodeAmbiguous, "The host %s has several agents. Name one with --agent: %s.", host.Name, text.Line(strings.Join(host.Agents, ", "), 500))
}

// check lets a host refuse a wrong folder or setting at once. A host that is
// away holds nothing up: it checks again when the work reaches it.
func (h *Hub) check(ctx context.Context, host string, call *link.Call) error {
	call.Method = link.MethodCheck
	if _, err := h.call(ctx, host, call, checkTime); !errors.Is(err, errNoReply) {
		return err
	}
	return nil
}

// chooseHost returns the host with this name or id, or without one, the only host that it can mean.
func (h *Hub) chooseHost(ctx context.Context, wanted string) (*store.Host, error) {
	hosts, err := h.settled(ctx, func(all []*store.Host) ([]*store.Host, error) {
		host, err := pickHost(all, wanted)
		return []*store.Host{host}, err
	})
	if err == nil {
		return hosts[0], nil
	}
	if gone, _ := h.store.Host(wanted); gone != nil && !joined(gone) {
		err = ledger.Revoked(gone)
	}
	return nil, err
}

// settled returns what pick makes of the hosts, once they have had their time to connect to a hub that has just started.
func (h *Hub) settled(ctx context.Context, pick func([]*store.Host) ([]*store.Host, error)) ([]*store.Host, error) {
	changed, stop := h.store.Watch(store.TopicHosts)
	defer stop()
	for {
		hosts, err := h.store.AllHosts()
		if err != nil {
			return nil, err
		}
		picked, err := pick(narrow(hosts, joined))
		patience := settleTime - time.Since(h.started)
		if err == nil && picked[0].Online || patience <= 0 {
			return picked, err
		}
		select {
		case <-changed:
		case <-time.After(patience):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func pickHost(hosts []*store.Host, wanted string) (*store.Host, error) {
	if len(hosts) == 0 {
		return nil, problem.New(api.CodeNoHost, "No host has joined this hub. Mint a code with `reins pair`, or use `reins up`.")
	}
	fits := narrow(hosts, func(h *store.Host) bool { return wanted == "" || h.ID == wanted || h.Name == wanted })
	if len(fits) == 0 {
		fits = narrow(hosts, func(h *store.Host) bool { return strings.HasPrefix(h.ID, wanted) })
	} else if online := narrow(fits, func(h *store.Host) bool { return h.Online }); len(online) > 0 {
		fits = online
	}
	switch {
	case len(fits) == 1:
		return fits[0], nil
	case len(fits) == 0:
		return nil, problem.New(api.CodeNotFound, "No host is called %q. There is: %s.", text.Line(wanted, 100), names(hosts))
	}
	return nil, problem.New(api.CodeAmbiguous, "Several hosts would do. Name one with --host: %s.", names(fits))
}

func names(hosts []*store.Host) string {
	var list []string
	for _, h := range hosts {
		list = append(list, h.Name+" ("+strings.Join(append([]string{h.ID}, h.Labels...), ", ")+")")
	}
	return text.Line(strings.Join(list, ", "), 500)
}

// describeSelf tells a host's machine, which may have no person's login, how the hub sees it.
func describeSelf(w http.ResponseWriter, _ *http.Request, host *store.Host) error {
	writeJSON(w, http.StatusOK, "application/json", link.Self{Online: host.Online, Version: host.Version, HubVersion: build.Version()})
	return nil
}
