package hub

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

var ciRequest = api.NewToken{Name: "ci", Role: api.RoleCI, Scope: &api.TokenScope{Under: []string{"/work/shop"}}}

func (s sandboxStage) ciToken(maker *api.Client) (*api.Client, api.Token) {
	token := testkit.Must(maker.CreateToken(s.ctx, ciRequest))
	return holding(s.stage, token.Secret), token
}

func TestCI_EveryRouteIsRefusedButThoseListedHere(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, nil)
	ci, token := s.ciToken(s.client)
	rival, _ := s.ciToken(s.client)
	own, others := s.running(ci, api.NewSession{}), []api.Session{s.running(s.client, api.NewSession{}), s.running(rival, api.NewSession{})}
	var admitted []string
	routes := httpapi.Routes()
	for _, pattern := range slices.Concat(routes[httpapi.Viewer], routes[httpapi.Operator], routes[httpapi.Admin]) {
		naming := func(session string) string {
			route := regexp.MustCompile(`\{[\w.]+\}`).ReplaceAllString(pattern, session)
			return regexp.MustCompile(`^/`).ReplaceAllString(route, "GET /")
		}
		if status, _ := knock(s.stage, token.Secret, naming(own.ID)); status == http.StatusForbidden {
			continue
		}
		admitted = append(admitted, strings.Replace(pattern, httpapi.Prefix, "", 1))
		for _, other := range others {
			if status, _ := knock(s.stage, token.Secret, naming(other.ID)); strings.Contains(pattern, "{id}") && status != http.StatusNotFound {
				t.Errorf("%s gave %d for another's session", pattern, status)
			}
		}
	}
	slices.Sort(admitted)
	testkit.Same(t, "the routes", admitted, []string{
		"GET /blobs/{id}", "GET /events", "GET /info", "GET /sessions", "GET /sessions/{id}", "GET /sessions/{id}/events", "GET /sessions/{id}/prompts",
		"GET /sessions/{id}/result", "POST /blobs", "POST /sessions", "POST /sessions/{id}/cancel", "POST /sessions/{id}/stop",
	})
}

func TestCI_ListsStreamsAndKeysShowOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, nil)
	ci, token := s.ciToken(s.client)
	create := func(c *api.Client) api.Session {
		created := later(func() (api.Session, error) { return c.CreateSession(s.ctx, api.NewSession{}, api.WithKey("same")) })
		answer[link.Check](s.stage, link.Done{})
		return testkit.Must(created())
	}
	var (
		own, other api.Session
		heard      []string
	)
	call := api.Ask{Kind: api.AskPermission, Tool: &api.Tool{Name: "Bash", Kind: api.ToolShell, Command: "make"}}
	for change, err := range ci.Watch(s.ctx, api.WatchOptions{}) {
		testkit.Check(t, err)
		if heard = append(heard, change.Kind); change.Kind != api.ChangeReady {
			testkit.Same(t, "what the stream has", []any{heard, change.Session.ID}, []any{[]string{"ready", "session"}, own.ID})
			break
		}
		other = create(s.client)
		s.ask(other, call)
		s.describe(nil)
		own = create(ci)
	}
	listed := fetch[api.Page[api.Session]](s.stage, token.Secret, "GET /api/v1/sessions?view=all", "", 200).Items
	testkit.Same(t, "the list", []any{len(listed), listed[0].ID, listed[0].CIToken}, []any{1, own.ID, token.ID})
	testkit.Same(t, "by status", len(fetch[api.Page[api.Session]](s.stage, token.Secret, "GET /api/v1/sessions?status=needs_you", "", 200).Items), 0)

	ask := s.ask(own, call)
	testkit.Same(t, "its own ask", fetch[api.Page[api.Ask]](s.stage, token.Secret, "GET /api/v1/asks?session="+own.ID, "", 200).Items[0].ID, ask)
	fetch[api.Problem](s.stage, token.Secret, "GET /api/v1/asks?session="+other.ID, "", 404)
	fetch[api.Problem](s.stage, token.Secret, "GET /api/v1/asks", "", 403)
	fetch[api.Problem](s.stage, token.Secret, "POST /api/v1/asks/"+ask+"/answer", `{"decision":"allow"}`, 403)

	testkit.Check(t, s.store.Write(func(tx *store.Tx) error {
		for _, id := range []string{own.ID, other.ID} {
			tx.PutBlob(id, []byte("{}"), "text/plain")
			tx.UseBlob(id, id)
		}
		return nil
	}))
	fetch[struct{}](s.stage, token.Secret, "GET /api/v1/blobs/"+own.ID, "", 200)
	fetch[api.Problem](s.stage, token.Secret, "GET /api/v1/blobs/"+other.ID, "", 404)
}

func TestCI_StartsNothingBeyondItsFoldersOrThePolicy(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, &api.HostSandbox{Available: true, Guarded: true})
	ann, _ := person(s.stage, "ann", api.RoleOperator)
	ci, token := s.ciToken(ann)
	created := later(func() (api.Session, error) { return ci.CreateSession(s.ctx, api.NewSession{}) })
	check := answer[link.Check](s.stage, link.Done{})
	session, start := testkit.Must(created()), await[*link.Start](s.stage)
	testkit.Same(t, "what the host is told", []any{check.Under, start.Under, start.Launch.Sandboxed}, []any{ciRequest.Scope.Under, ciRequest.Scope.Under, true})

	for _, req := range []api.NewSession{
		{Confinement: withFolders},
		{Mesh: &api.Join{Name: "ci"}},
		{Settings: api.Settings{Mode: api.ModeBypass}},
		{Settings: api.Settings{Mode: "auto"}},
		{Allow: []string{"make"}},
		{Worktree: "k", Branch: "release"},
		{AutoCheck: &api.AutoCheck{NewCheck: api.NewCheck{Command: "id"}}},
	} {
		refusedWith[api.Session](t, api.CodeForbidden)(ci.CreateSession(s.ctx, req))
	}
	for _, req := range []api.NewToken{
		{Name: "x", Role: api.RoleCI}, {Name: "x", Scope: ciRequest.Scope}, {Name: "x", Role: api.RoleCI, Scope: &api.TokenScope{Under: []string{"shop"}}},
	} {
		refusedWith[api.Token](t, api.CodeInvalid)(ann.CreateToken(s.ctx, req))
	}
	s.features = nil
	s.describe(&api.HostSandbox{Available: true})
	contains(t, refusedWith[api.Session](t, api.CodeUnsupported)(ci.CreateSession(s.ctx, api.NewSession{})), "too old")

	// It ends with its maker's rights, and does not become a viewer's.
	ended := following(t, http.DefaultClient, s.stage, token.Secret)
	testkit.Must(s.client.UpdateUser(s.ctx, "ann", api.UserUpdate{Role: api.RoleViewer}))
	<-ended
	refusedWith[api.Session](t, api.CodeForbidden)(ci.Session(s.ctx, session.ID))
	testkit.Check(t, ann.RevokeToken(s.ctx, token.ID))
}
