package e2e_test

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// following opens the stream of all changes, and returns a channel that closes when the hub ends it.
func following(t *testing.T, c *http.Client, m *rig.Machine, token string, pageKey ...string) <-chan struct{} {
	t.Helper()
	req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+m.Addr+"/api/v1/events", nil))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header[api.HeaderPageKey] = pageKey
	resp, err := c.Do(req) //nolint:bodyclose // the goroutine does
	testkit.Check(t, err)
	testkit.Same(t, "the stream's start", []any{resp.StatusCode, bufio.NewScanner(resp.Body).Scan()}, []any{200, true})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer resp.Body.Close()
		_, _ = io.Copy(io.Discard, resp.Body)
	}()
	return ended
}

func refusedWith[T any](t *testing.T, code string) func(T, error) string {
	return func(_ T, err error) string {
		t.Helper()
		return refusal(t, err, code).Detail
	}
}

func TestPeople_ATeamOnOneHub(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	d.WriteFile(".reins/config.toml", `host.allow = ["unconfined"]`)
	d.Up()
	ann, vic := rig.Bare(t), rig.Bare(t)
	rig.Contains(t, ann.Expect(0, "login", d.Must("invite", "--user", " Ann ")).Stderr, "ann, as operator")
	link := d.Must("invite", "--user", "vic", "--role", "Viewer")
	rig.Contains(t, vic.Start("\ufeff"+link+"\r\n", "login")().Stderr, "vic, as viewer")
	d.same("the login's mode", testkit.Must(os.Stat(ann.Home+"/.reins/login.json")).Mode().Perm(), os.FileMode(0o600))
	rig.Contains(t, ann.Expect(1, "login", link).Stderr, "wrong, used or expired")

	// An operator runs and answers, and a viewer watches.
	id := ann.Must("run", "--detach", "--cwd", d.Work, d.calls(shellCall("touch one")))
	ask := d.AwaitAsk(id)
	rig.Contains(t, vic.Must("inbox"), "touch one")
	rig.Contains(t, vic.Expect(1, "approve", ask.ID).Stderr, "takes the role operator", "has the role viewer")
	for _, scope := range []string{"repo", "today"} {
		rig.Contains(t, ann.Expect(1, "approve", ask.ID, "--similar", scope, "--yes").Stderr, "takes the role admin")
	}
	ann.Must("approve", ask.ID, "--similar", "session", "--yes")
	d.Wait(id, 0)
	rig.Contains(t, vic.Must("logs", id), "Approved by ann (cli on ")
	answers := rig.JSON[[]api.AuditRow](d.Machine, "audit", "--kind", "answer")
	d.same("who answered", []any{len(answers), answers[0].By}, []any{1, "ann"})

	// An editor of an operator's leaves no agent behind.
	e := desk{Machine: ann}.editor(false, "--cwd", d.Work)
	unused := string(e.newSession().SessionId)
	e.quit()
	testkit.Eventually(t, "the unused session to end", func() bool { return d.Session(unused).State == api.StateEnded })

	// Removing a person ends all that they have, and an expired token hears no more.
	phone := browser(t, "http://"+d.Addr)
	device := testkit.Must(phone.SignIn(ctx, api.SignIn{Code: inviteIn(t, ann.Must("invite")), Name: "phone"}))
	script, spare := ann.Must("token", "create", "ci"), ann.Must("invite")
	brief := ann.Must("token", "create", "brief", "--expires", "1h")
	var short *pushService
	for life := time.Second; short == nil; life *= 2 { // a slow machine needs a longer one
		c := holding(d.Machine, d.Must("token", "create", "short", "--expires", life.String()))
		p := subscribe(t, holding(d.Machine, brief), http.StatusCreated) // which c takes over
		if _, err := c.SubscribePush(ctx, p.subscription()); err == nil {
			short = p
			testkit.Eventually(t, "the token to expire", func() bool { _, err := c.Info(ctx); return err != nil })
		}
	}
	gone, kept := subscribe(t, phone, http.StatusCreated), subscribe(t, vic.Client(), http.StatusCreated)
	streams := []<-chan struct{}{following(t, phone.HTTP, d.Machine, "", device.PageKey), following(t, http.DefaultClient, d.Machine, script)}
	d.Must("users", "rm", "ANN")
	for _, ended := range streams {
		received(d, "a stream to end", ended)
	}
	for range 2 {
		d.turn(id, "again")
		d.same("the viewer's alert", kept.alert().Kind, api.AlertFinished)
	}
	d.same("alerts after removal and expiry", len(gone.taken)+len(short.taken), 0)

	// Nothing of theirs comes back with their name.
	d.Must("invite", "--user", "ann")
	for _, c := range []*api.Client{phone, ann.Client(), holding(d.Machine, script)} {
		refusedWith[api.Info](t, api.CodeUnauthorized)(c.Info(ctx))
	}
	ann.Expect(1, "login", spare)
	rig.Contains(t, d.Must("audit", "--kind", "user"), "add", "remove", "ann, operator", "vic, viewer")
	d.Must("audit", "verify")
}

func TestPeople_TheCommandsForUsersAndTokens(t *testing.T) {
	m := rig.Bare(t)
	m.Hub()
	m.Must("invite", "--user", "bo")
	m.Must("users", "rm", "bo")
	limited := rig.JSON[api.Token](m, "token", "create", "ci", "--role", "operator", "--expires", "30d")
	testkit.Same(t, "days to live", limited.ExpiresAt.Sub(limited.CreatedAt).Round(time.Hour), 30*24*time.Hour)
	testkit.Same(t, "a device for watching", rig.JSON[api.Invite](m, "invite", "--role", "viewer").Role, api.RoleViewer)
	testkit.Must(m.Client().CreateToken(t.Context(), api.NewToken{Name: "brief", ExpiresInMS: 1}))
	testkit.Eventually(t, "a token to expire", func() bool { return strings.Contains(m.Must("token", "ls"), "expired") })
	rig.Contains(t, m.Must("token", "ls"), "expired", "never", "in 29d", "operator")

	m.Must("invite", "--user", "Zoe\u0308", "--role", "viewer")
	for _, c := range []struct {
		code int
		says string
		args []string
	}{
		{0, "one more device of zoë", []string{"invite", "--user", "ZOË"}},
		{0, "now has the role viewer", []string{"users", "set", "zoë", "--role", "viewer"}},
		{1, "reins users set zoë --role admin", []string{"invite", "--user", "zoë", "--role", "admin"}},
		{1, "always has one", []string{"users", "rm", "owner"}},
		{1, "always has one", []string{"users", "set", "owner", "--role", "viewer"}},
		{1, "No user is called", []string{"users", "rm", "bo"}},
		{1, "cannot be a user's name", []string{"invite", "--user", "owner (phone)"}},
		{1, "cannot be a user's name", []string{"invite", "--user", "owner\u3164"}},
		{1, "cannot be a user's name", []string{"invite", "--user", strings.Repeat("a", 65)}},
		{2, "--user is empty", []string{"invite", "--user", ""}},
		{2, "the roles are", []string{"invite", "--user", "cy", "--role", "root"}},
		{2, "such as 90m", []string{"token", "create", "x", "--expires", "0"}},
		{2, "such as 90m", []string{"token", "create", "x", "--expires", "30"}},
	} {
		rig.Contains(t, m.Expect(c.code, c.args...).Stderr, c.says)
	}
	testkit.Same(t, "users", len(rig.JSON[[]api.User](m, "users")), 2)
}

func TestPeople_LoginAndLogout(t *testing.T) {
	team, laptop, ctx := rig.Bare(t), rig.Bare(t), t.Context()
	teamHub, address := team.Hub(), "http://"+team.Addr
	laptop.Expect(1, "login", address, "--token", "reins_wrong")
	testkit.Same(t, "a login after a refusal", laptop.Exists(".reins/login.json"), false)

	// A second login revokes the first, and a hub on the laptop leaves it in force.
	laptop.Must("login", address+"/", "--code", strings.ToUpper(rig.JSON[api.Invite](team, "invite", "--user", "ann").Code))
	first := laptop.Client()
	r := laptop.Start(team.Must("token", "create", "laptop")+"\n", "login", address)()
	rig.Contains(t, r.Stderr, "owner, as admin")
	refusedWith[api.Info](t, api.CodeUnauthorized)(first.Info(ctx))
	second := laptop.Client()
	rig.Contains(t, laptop.Up().Greeting(), "use your login to "+address, "http://"+laptop.Addr+"/#/signin/")
	rig.Contains(t, laptop.Must("users"), "ann")

	teamHub.Kill()
	rig.Contains(t, laptop.Expect(1, "logout").Stderr, "not revoked", "--forget")
	team.Hub()
	rig.Contains(t, laptop.Expect(0, "logout").Stderr, "revoked", "own hub again")
	refusedWith[api.Info](t, api.CodeUnauthorized)(second.Info(ctx))
	testkit.Same(t, "the laptop's own hosts", len(rig.JSON[[]api.Host](laptop, "hosts")), 1)
}
