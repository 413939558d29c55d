package hub

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestPeople_NoTokenExceedsItsSource(t *testing.T) {
	t.Parallel()
	s, ctx := newHub(t, ""), t.Context()
	forbidden, forbiddenInvite := refusedWith[api.Token](t, api.CodeForbidden), refusedWith[api.Invite](t, api.CodeForbidden)
	roleOf := func(c *api.Client) api.Role { return testkit.Must(c.Info(ctx)).Role }
	logIn := func(invite api.Invite) (api.Token, error) {
		return holding(s, "").LogIn(ctx, api.SignIn{Code: invite.Code, Name: "x"})
	}

	// A demotion holds for every token, code and stream at once; a promotion, only for devices.
	bo, login := person(s, "bo", api.RoleAdmin)
	script := holding(s, testkit.Must(bo.CreateToken(ctx, api.NewToken{Name: "ci"})).Secret)
	invite, pairing := testkit.Must(bo.CreateInvite(ctx, api.NewInvite{User: api.Owner})), testkit.Must(bo.CreatePairCode(ctx))
	ended := following(t, http.DefaultClient, s, login.Secret)
	testkit.Must(s.client.UpdateUser(ctx, "bo", api.UserUpdate{Role: api.RoleOperator}))
	select {
	case <-ended:
	case <-s.ctx.Done():
		t.Fatal("the stream goes on")
	}
	testkit.Same(t, "the roles", []api.Role{roleOf(bo), roleOf(script)}, []api.Role{api.RoleOperator, api.RoleOperator})
	refusedWith[api.Token](t, api.CodeUnauthorized)(logIn(invite))
	fetch[api.Problem](s, "", "POST "+link.PathPair, `{"code":"`+pairing.Code+`"}`, 401)
	forbidden(bo.CreateToken(ctx, api.NewToken{Name: "up", Role: api.RoleAdmin}))
	forbiddenInvite(bo.CreateInvite(ctx, api.NewInvite{Role: api.RoleAdmin}))
	forbiddenInvite(bo.CreateInvite(ctx, api.NewInvite{User: "cy", Role: api.RoleViewer}))
	testkit.Same(t, "tokens that an operator sees", len(testkit.Must(bo.Tokens(ctx))), 2)
	owners := testkit.Must(s.client.Info(ctx)).Token
	_ = problemOf(t, bo.RevokeToken(ctx, owners), api.CodeForbidden)
	later := holding(s, testkit.Must(bo.CreateToken(ctx, api.NewToken{Name: "later"})).Secret)
	testkit.Must(s.client.UpdateUser(ctx, "bo", api.UserUpdate{Role: api.RoleAdmin}))
	testkit.Same(t, "the roles", []api.Role{roleOf(bo), roleOf(later)}, []api.Role{api.RoleAdmin, api.RoleOperator})

	// A limited token hands its limits on.
	limited := testkit.Must(s.client.CreateToken(ctx, api.NewToken{Name: "ci", Role: api.RoleOperator, ExpiresInMS: 30 * 86400_000}))
	testkit.Same(t, "days to live", limited.ExpiresAt.Sub(limited.CreatedAt).Round(time.Hour), 30*24*time.Hour)
	c := holding(s, limited.Secret)
	for _, child := range []api.Token{
		testkit.Must(c.CreateToken(ctx, api.NewToken{Name: "for ever"})), testkit.Must(logIn(testkit.Must(c.CreateInvite(ctx, api.NewInvite{})))),
		testkit.Must(c.CreateToken(ctx, api.NewToken{Name: "a year", ExpiresInMS: 365 * 86400_000})),
	} {
		testkit.Same(t, child.Name, []any{roleOf(holding(s, child.Secret)), child.ExpiresAt}, []any{api.RoleOperator, limited.ExpiresAt})
	}
	_ = problemOf(t, c.RevokeToken(ctx, owners), api.CodeForbidden)
	testkit.Same(t, "a device for watching", testkit.Must(logIn(testkit.Must(s.client.CreateInvite(ctx, api.NewInvite{Role: api.RoleViewer})))).Role, api.RoleViewer)

	// A write that began before a removal does nothing after it.
	body, sender := io.Pipe()
	req := testkit.Must(http.NewRequestWithContext(ctx, http.MethodPut, s.URL+"/api/v1/policy", body))
	req.Header = http.Header{"Authorization": {"Bearer " + login.Secret}, "Content-Type": {"application/json"}, "Expect": {"100-continue"}}
	go func() {
		_, _ = io.WriteString(sender, "{") // returns once the hub has let the request in, and reads
		_ = s.client.RemoveUser(ctx, "bo")
		_, _ = io.WriteString(sender, `"text":""}`)
		_ = sender.Close()
	}()
	resp := testkit.Must((&http.Client{Transport: &http.Transport{ExpectContinueTimeout: testkit.Patience}}).Do(req)) //nolint:bodyclose // next line
	defer resp.Body.Close()
	contains(t, string(testkit.Must(io.ReadAll(resp.Body))), "during this request")

	// A stream ends with its token.
	for life := int64(100); ; life *= 2 { // a slow machine needs a longer one
		resp := open(s, testkit.Must(s.client.CreateToken(ctx, api.NewToken{Name: "brief", ExpiresInMS: life})).Secret, "GET /api/v1/events", "")
		_, _ = io.Copy(io.Discard, resp.Body)
		testkit.Check(t, s.ctx.Err()) // or the test's own time limit has ended it
		if _ = resp.Body.Close(); resp.StatusCode == http.StatusOK {
			break
		}
	}
}
