package hub

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const modelsTime = 45 * time.Second

func (r router) hostRoutes() {
	handle(r, operation("listHosts", "GET /hosts", "List hosts"),
		func(_ context.Context, in *Paged) (api.Page[api.Host], error) {
			rows, err := r.store.JoinedHosts(in.After, in.Limit+1)
			return page(rows, in.Limit, func(h *store.Host) (api.Host, int64) { return h.Host, h.Num }), err
		})

	handle(r, operation("revokeHost", "POST /hosts/{id}/revoke", "Cut a host off, and end its runs"),
		func(ctx context.Context, in *action) (api.Host, error) {
			return r.changeHost(in.caller(ctx), in.ID, r.ledger.RevokeHost)
		})

	handle(r, operation("admitHost", "POST /hosts/{id}/admit", "Let a host back in that is held off after a restore"),
		func(ctx context.Context, in *action) (api.Host, error) {
			return r.changeHost(in.caller(ctx), in.ID, r.ledger.AdmitHost)
		})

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
			models, err := callHost(ctx, r.Hub, host.ID, link.ListModels{Agent: name}, modelsTime)
			if err != nil {
				return api.Page[api.Model]{}, orOffline(err, host)
			}
			return api.Page[api.Model]{Items: append([]api.Model{}, models...)}, nil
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

// describeSelf tells a host's machine, which may have no person's login, how the hub sees it.
func describeSelf(w http.ResponseWriter, _ *http.Request, host *store.Host) error {
	writeJSON(w, http.StatusOK, "application/json", link.Self{Online: host.Online, Version: host.Version, HubVersion: build.Version()})
	return nil
}

// AdmitOwnHost lets in the host of the hub's own process, if a restore has held it off.
// Whoever starts the two together could as well pair it anew.
func (h *Hub) AdmitOwnHost(credential string) error {
	host, err := h.store.HostByCredential(credential)
	if err == nil && host.Held {
		_, err = h.ledger.AdmitHost(ledger.Caller{Token: api.Token{User: api.Owner}}, host.ID, host.ID)
	}
	return err
}

// changeHost never guesses between two of one name, as the one that is lost is often the one that is offline.
func (h *Hub) changeHost(c ledger.Caller, wanted string, change func(c ledger.Caller, asked, id string) (string, error)) (api.Host, error) {
	all, err := h.store.AllHosts()
	if err != nil {
		return api.Host{}, err
	}
	fits := narrow(all, func(h *store.Host) bool { return h.ID == wanted || h.Name == wanted })
	if len(fits) == 0 {
		fits = narrow(all, func(h *store.Host) bool { return strings.HasPrefix(h.ID, wanted) })
	}
	if len(fits) == 0 {
		return api.Host{}, problem.New(api.CodeNotFound, "No host is called %q. `reins hosts` lists them.", text.Line(wanted, 100))
	} else if fits = prefer(fits, joined); len(fits) > 1 {
		return api.Host{}, problem.New(api.CodeAmbiguous, "That could be %s. Give the id.", names(fits))
	}
	id, err := change(c, wanted, fits[0].ID)
	if err != nil {
		return api.Host{}, err
	}
	host, err := h.store.Host(id)
	if err != nil {
		return api.Host{}, err
	}
	return host.Host, nil
}
