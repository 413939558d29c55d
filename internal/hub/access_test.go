package hub

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestAccess_EveryRouteWithEveryCaller(t *testing.T) {
	t.Parallel()
	s, ctx := newHub(t, ""), t.Context()
	s.pair(link.Capability)
	host := s.pairing
	expired := testkit.Must(s.client.CreateToken(ctx, api.NewToken{Name: "brief", ExpiresInMS: 1})).Secret
	testkit.Eventually(t, "the token to expire", func() bool {
		_, p := knock(s, expired, "GET /api/v1/info")
		return strings.Contains(p.Detail, "expired at")
	})
	type caller struct {
		name, token string
		role        api.Role
	}
	callers := func() []caller {
		all := []caller{{"nobody", "", ""}, {"a wrong token", "reins_wrong", ""}, {"an expired token", expired, ""}, {"a host", host.Credential, ""}}
		for _, role := range []api.Role{api.RoleViewer, api.RoleOperator, api.RoleAdmin} {
			_, token := person(s, string(role), role)
			limited := testkit.Must(s.client.CreateToken(ctx, api.NewToken{Name: "script", Role: role}))
			all = append(all, caller{string(role), token.Secret, role}, caller{"the owner's token for " + string(role), limited.Secret, role})
		}
		return all
	}
	// The roles that get in are spelled out, so that the test does not lean on the code's own ranking.
	admits := map[httpapi.Access][]api.Role{
		httpapi.Viewer: {api.RoleViewer, api.RoleOperator, api.RoleAdmin}, httpapi.Operator: {api.RoleOperator, api.RoleAdmin}, httpapi.Admin: {api.RoleAdmin},
	}
	table, everybody := map[string]httpapi.Access{}, callers()
	for access, patterns := range httpapi.Routes() {
		for _, pattern := range patterns {
			table[pattern] = access
			route := regexp.MustCompile(`\{[\w.]+\}`).ReplaceAllString(pattern, "none") // no id has an o
			if route[0] == '/' {
				route = "GET " + route
			}
			who := everybody
			if strings.HasSuffix(route, "/signout") {
				who = callers()
			} else if access == httpapi.WithCode { // no token stands in for a code, and wrong ones are counted
				resp := open(s, s.token, route, `{"code":"wrong","name":"x"}`)
				_ = resp.Body.Close()
				testkit.Same(t, route+" with a wrong code", resp.StatusCode, http.StatusUnauthorized)
				continue
			}
			for _, c := range who {
				want := 0 // let in
				switch isHost := c.token == host.Credential; {
				case access == httpapi.Anyone, access == httpapi.Hosts && isHost, slices.Contains(admits[access], c.role):
				case access != httpapi.Hosts && (isHost || c.role != ""):
					want = http.StatusForbidden
				default:
					want = http.StatusUnauthorized
				}
				status, p := knock(s, c.token, route)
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
	}](s, "", "GET /api/v1/openapi.json", "", 200)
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
		if (access == httpapi.Viewer || access == httpapi.Anyone) && !own.MatchString(pattern) || access != httpapi.Admin && governs.MatchString(pattern) {
			t.Errorf("%s must not be for %s", pattern, access)
		}
	}

	code := testkit.Must(s.client.CreatePairCode(ctx))
	testkit.Same(t, "the hub's address", code.URL, s.URL)
	pair := `{"code":"` + code.Code + `","machineLabel":"second"}`
	fetch[struct{}](s, "", "POST /api/periscope/pair", pair, 201)
	fetch[api.Problem](s, "", "POST /api/periscope/pair", pair, 401)
}

func TestAccess_WrongCodesAreCountedOverAllRoutesByAddress(t *testing.T) {
	t.Parallel()
	s := newHub(t, "")
	right := `{"code":"` + s.invite() + `","name":"x"}`
	from := []string{"X-Forwarded-For", "192.0.2.1"}
	tries := 0
	for status := 0; status != http.StatusTooManyRequests && tries < 100; tries++ {
		resp := open(s, "", "POST /api/"+[]string{"v1/login", "v1/signin", "periscope/pair"}[tries%3], `{"code":"wrong","name":"x"}`, from...)
		if _, status = resp.Body.Close(), resp.StatusCode; status == http.StatusTooManyRequests && resp.Header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
	}
	if tries <= 10 || tries == 100 {
		t.Errorf("the limit came at try %d", tries)
	}
	fetch[api.Token](s, "", "POST /api/v1/login", right, 201, "X-Forwarded-For", "192.0.2.2")
}
