package e2e_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// person invites a user, and returns a client and the token of a new login of theirs.
func person(m *rig.Machine, name string, role api.Role) (*api.Client, api.Token) {
	m.T.Helper()
	invite, err := m.Client().CreateInvite(m.T.Context(), api.NewInvite{User: name, Role: role})
	testkit.Check(m.T, err)
	token, err := holding(m, "").LogIn(m.T.Context(), api.SignIn{Code: invite.Code, Name: "laptop"})
	testkit.Check(m.T, err)
	return holding(m, token.Secret), token
}

func holding(m *rig.Machine, secret string) *api.Client {
	return testkit.Must(api.NewClient("http://"+m.Addr, secret))
}

// knock makes a request with a body that no route takes, and reads no more of a success than its status.
func knock(m *rig.Machine, token, route string) (int, api.Problem) {
	resp := open(m, token, route, "[")
	defer resp.Body.Close()
	var p api.Problem
	if resp.StatusCode >= 400 {
		_ = json.NewDecoder(resp.Body).Decode(&p) // a failed WebSocket handshake is plain text
	}
	return resp.StatusCode, p
}

func TestAccess_EveryRouteWithEveryCaller(t *testing.T) {
	m, ctx := rig.Bare(t), t.Context()
	m.Up()
	var host struct{ Credential string }
	testkit.Check(t, json.Unmarshal([]byte(m.ReadFile(".reins/host.json")), &host))
	expired := testkit.Must(m.Client().CreateToken(ctx, api.NewToken{Name: "brief", ExpiresInMS: 1})).Secret
	testkit.Eventually(t, "the token to expire", func() bool {
		_, p := knock(m, expired, "GET /api/v1/info")
		return strings.Contains(p.Detail, "expired at")
	})
	type caller struct {
		name, token string
		role        api.Role
	}
	callers := func() []caller {
		all := []caller{{"nobody", "", ""}, {"a wrong token", "reins_wrong", ""}, {"an expired token", expired, ""}, {"a host", host.Credential, ""}}
		for _, role := range []api.Role{api.RoleViewer, api.RoleOperator, api.RoleAdmin} {
			_, token := person(m, string(role), role)
			limited := testkit.Must(m.Client().CreateToken(ctx, api.NewToken{Name: "script", Role: role}))
			all = append(all, caller{string(role), token.Secret, role}, caller{"the owner's token for " + string(role), limited.Secret, role})
		}
		return all
	}
	// The roles that get in are spelled out, so that the test does not lean on the code's own ranking.
	admits := map[hub.Access][]api.Role{
		hub.Viewer: {api.RoleViewer, api.RoleOperator, api.RoleAdmin}, hub.Operator: {api.RoleOperator, api.RoleAdmin}, hub.Admin: {api.RoleAdmin},
	}
	table, everybody := map[string]hub.Access{}, callers()
	for access, patterns := range hub.Routes() {
		for _, pattern := range patterns {
			table[pattern] = access
			route := regexp.MustCompile(`\{[\w.]+\}`).ReplaceAllString(pattern, "none") // no id has an o
			if route[0] == '/' {
				route = "GET " + route
			}
			who := everybody
			if strings.HasSuffix(route, "/signout") {
				who = callers()
			} else if access == hub.WithCode { // no token stands in for a code, and wrong ones are counted
				resp := open(m, m.Login().Token, route, `{"code":"wrong","name":"x"}`)
				_ = resp.Body.Close()
				testkit.Same(t, route+" with a wrong code", resp.StatusCode, http.StatusUnauthorized)
				continue
			}
			for _, c := range who {
				want := 0 // let in
				switch isHost := c.token == host.Credential; {
				case access == hub.Anyone, access == hub.Hosts && isHost, slices.Contains(admits[access], c.role):
				case access != hub.Hosts && (isHost || c.role != ""):
					want = http.StatusForbidden
				default:
					want = http.StatusUnauthorized
				}
				status, p := knock(m, c.token, route)
				if refused := status == http.StatusUnauthorized || status == http.StatusForbidden; refused && status != want || !refused && want != 0 {
					t.Errorf("%s is for %s, and gave %s %d, want %d: %s", route, access, c.name, status, want, p.Detail)
				}
				if p.Code == api.CodeInternal || strings.Contains(p.Detail, "There is no route") && pattern[0] != '/' {
					t.Errorf("%s by %s: %s", route, c.name, p.Detail)
				}
			}
		}
	}

	// What the hub describes is in the table.
	doc := fetch[struct {
		Paths map[string]map[string]map[string]any
	}](m, "", "GET /api/v1/openapi.json", "", 200)
	if len(doc.Paths) < 30 {
		t.Fatalf("the document describes only %d paths", len(doc.Paths))
	}
	for path, methods := range doc.Paths {
		for method, op := range methods {
			pattern := strings.ToUpper(method) + " " + path
			if table[pattern] == "" || op["x-access"] != string(table[pattern]) {
				t.Errorf("%s is described as for %q, and the table says %q", pattern, op["x-access"], table[pattern])
			}
		}
	}

	// Whatever is added to the table: a viewer writes only to their own device, and only an admin to people, hosts and the policy.
	own := regexp.MustCompile(`^(GET |/)|/push(/test)?$|/signout$|^DELETE /api/v1/tokens/`)
	governs := regexp.MustCompile(`/api/v1/(users|audit|pair-codes)|^PUT /api/v1/policy|^(PUT|PATCH|DELETE) /api/v1/hosts/\{\w+\}$`)
	for pattern, access := range table {
		if (access == hub.Viewer || access == hub.Anyone) && !own.MatchString(pattern) || access != hub.Admin && governs.MatchString(pattern) {
			t.Errorf("%s must not be for %s", pattern, access)
		}
	}

	code := rig.JSON[api.PairCode](m, "pair")
	testkit.Same(t, "the hub's address", code.URL, "http://"+m.Addr)
	pair := `{"code":"` + code.Code + `","machineLabel":"second"}`
	fetch[struct{}](m, "", "POST /api/periscope/pair", pair, 201)
	fetch[api.Problem](m, "", "POST /api/periscope/pair", pair, 401)
}
