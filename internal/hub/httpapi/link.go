package httpapi

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// linkRoutes are how a host joins the hub and dials it.
type linkRoutes struct {
	ledger ledger.Hosts
	links  *hostlink.Hosts
	decide HostHandler
	url    string
}

func (g linkRoutes) register(r *router) {
	r.serve(unlisted(WithCode, "POST "+link.PathPair), g.pair)
	r.serve(heldOpen(heldLink, unlisted(Hosts, "GET "+link.PathSocket)), asHost(g.links.Serve))
	r.serve(unlisted(Hosts, "GET "+link.PathSelf), asHost(describeSelf))
	r.serve(heldOpen(heldAgent, unlisted(Hosts, "POST "+link.PathDecisions)), asHost(g.decide))
}

func (g linkRoutes) pair(w http.ResponseWriter, r *http.Request) error {
	var req link.PairRequest
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		return problem.New(api.CodeInvalid, "The request is not valid: %v.", err)
	}
	pairing, err := g.ledger.Pair(req)
	if err == nil {
		base := strings.TrimRight(g.url, "/")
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
