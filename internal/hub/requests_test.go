package hub

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

// send makes a request with just these headers, as name and value.
func (s *stage) send(route, body string, headers ...string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	req := testkit.Must(http.NewRequestWithContext(s.ctx, method, s.URL+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	testkit.Check(s.t, err)
	defer resp.Body.Close()
	if resp.Header.Get("Content-Type") == "text/event-stream" {
		return resp.StatusCode, ""
	}
	return resp.StatusCode, string(testkit.Must(io.ReadAll(resp.Body)))
}

func TestCookie_AloneOpensNoRoute(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	phone := testkit.Must(api.NewClient(s.URL, ""))
	phone.HTTP.Jar = testkit.Must(cookiejar.New(nil))
	invite := testkit.Must(s.client.CreateInvite(s.ctx, api.NewInvite{}))
	key := testkit.Must(phone.SignIn(s.ctx, api.SignIn{Code: invite.Code, Name: "phone"})).PageKey
	cookie := phone.HTTP.Jar.Cookies(testkit.Must(http.NewRequestWithContext(s.ctx, http.MethodGet, s.URL+"/api/v1/info", nil)).URL)[0]

	routes := httpapi.Routes()
	for name, headers := range map[string][]string{
		"as a cookie":       {"Cookie", cookie.String()},
		"as a bearer token": {"Authorization", "Bearer " + cookie.Value},
		"as its own key":    {"Cookie", cookie.String(), api.HeaderPageKey, cookie.Value},
		"as a subprotocol":  {"Cookie", cookie.String(), "Sec-WebSocket-Protocol", "reins, page-key." + cookie.Value},
		"the key alone":     {api.HeaderPageKey, key},
	} {
		for _, access := range []httpapi.Access{httpapi.Viewer, httpapi.Operator, httpapi.Admin, httpapi.Hosts} {
			for _, route := range routes[access] {
				if !strings.Contains(route, " ") {
					route = "GET " + route
				}
				if status, _ := s.send(route, "{}", headers...); status != http.StatusUnauthorized {
					t.Fatalf("%s: %s gave %d", name, route, status)
				}
			}
		}
	}
	status, _ := s.send("GET /api/v1/info", "", "Cookie", cookie.String(), api.HeaderPageKey, key)
	testkit.Same(t, "with both halves", status, http.StatusOK)
}

func TestRequests_RefuseUnknownMembersAtAnyDepth(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	for _, c := range [][2]string{
		{"POST /api/v1/sessions", `{"cwd": "/", "mesh": {"name": "a", "spcae": "x"}}`},
		{"POST /api/v1/sessions/" + s.session + "/prompts", `{"text": "a", "attachments": [{"name": "a", "blob": "b", "spcae": "x"}]}`},
	} {
		status, reply := s.send(c[0], c[1], "Authorization", "Bearer "+s.token)
		if status != http.StatusUnprocessableEntity || !strings.Contains(reply, "spcae") {
			t.Errorf("%s gave %d: %s", c[1], status, reply)
		}
	}
	_, reply := s.send("PUT /api/v1/push", `{"endpoint": "", "expirationTime": null, "keys": {"p256dh": "", "auth": "", "later": 1}}`, "Authorization", "Bearer "+s.token)
	if strings.Contains(reply, "unexpected") {
		t.Errorf("a browser's subscription: %s", reply)
	}

	var document struct {
		Components struct {
			Schemas map[string]struct{ AdditionalProperties any }
		}
	}
	testkit.Check(t, json.Unmarshal(testkit.Must(httpapi.OpenAPI()), &document))
	for name, open := range map[string]bool{"Session": true, "Event": true, "Change": true, "Delta": true, "Problem": true, "NewSession": false, "Check": false} {
		testkit.Same[any](t, "whether the document lets "+name+" grow", document.Components.Schemas[name].AdditionalProperties, open)
	}
}

func TestPolicy_OnlyAChangeOfTheFileRefusesASave(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	seen := testkit.Must(s.client.SetPolicy(s.ctx, api.NewPolicy{Text: "# one"})).Revision
	testkit.Check(t, s.store.Write(func(tx *store.Tx) error {
		tx.AddGrant(&store.Grant{Origin: s.session, Grant: api.Grant{ID: "g", Host: s.pairing.HostID}})
		return nil
	}))
	latest := testkit.Must(s.client.SetPolicy(s.ctx, api.NewPolicy{Text: "# two", Revision: &seen})).Revision
	testkit.Same(t, "revisions since", latest-seen, 2)
	for _, unseen := range []int64{seen, latest + 1} {
		_, err := s.client.SetPolicy(s.ctx, api.NewPolicy{Text: "# three", Revision: &unseen})
		var refusal *api.Problem
		if !errors.As(err, &refusal) || refusal.Code != api.CodePolicyChanged {
			t.Errorf("a save over %d from %d: %v", latest, unseen, err)
		}
	}
	testkit.Same(t, "a save that names no revision", testkit.Must(s.client.SetPolicy(s.ctx, api.NewPolicy{Text: "# four"})).Text, "# four")
}
