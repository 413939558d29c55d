package hub

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/tunnel"
	"github.com/reins/reins/internal/testkit"
)

// previewStage has a session whose host leads every port to one server of the test's.
type previewStage struct {
	sandboxStage
	session api.Session
	server  *httptest.Server
}

func newPreviewStage(t *testing.T, sandbox *api.HostSandbox, c api.Confinement) previewStage {
	s := previewStage{sandboxStage: newSandboxStage(t, sandbox), server: httptest.NewServer(http.HandlerFunc(mirror))}
	t.Cleanup(s.server.Close)
	s.session = s.running(s.client, api.NewSession{Confinement: c})
	return s
}

// mirror shows a request's headers, and answers with those of its query. On a WebSocket it echoes.
func mirror(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/socket" {
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			conn := websocket.NetConn(r.Context(), ws, websocket.MessageText)
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}
		return
	}
	maps.Copy(w.Header(), http.Header(r.URL.Query()))
	w.WriteHeader(http.StatusEarlyHints)
	fmt.Fprintf(w, "Host: %s\r\n", r.Host)
	_ = r.Header.Write(w)
}

func (s previewStage) link(c *api.Client, port int, listening ...int) (api.Preview, error) {
	created := later(func() (api.Preview, error) { return c.CreatePreview(s.ctx, s.session.ID, api.NewPreview{Port: port}) })
	answer[link.ListBackground](s.stage, []api.BackgroundCommand{{Ports: listening}})
	return created()
}

// tab is a browser that has opened a link.
type tab struct {
	*http.Client
	t              *testing.T
	origin, cookie string
}

func (s previewStage) newTab(address string) tab {
	u := testkit.Must(url.Parse(address))
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+u.Port())
	}
	return tab{t: s.t, origin: "http://" + u.Host, Client: &http.Client{
		Transport:     &http.Transport{DialContext: dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s previewStage) open(c *api.Client, port int) tab {
	address := testkit.Must(s.link(c, port, port)).URL
	b := s.newTab(address)
	opened := visit(s.t, b.Client, "GET "+address, "")
	testkit.Same(s.t, "opening the link", []any{opened.StatusCode, opened.Cookies()[0].HttpOnly}, []any{303, true})
	b.cookie = opened.Cookies()[0].Name + "=" + opened.Cookies()[0].Value
	return b
}

func (b tab) get(path string, headers ...string) page {
	return visit(b.t, b.Client, "GET "+b.origin+path, "", append([]string{"Cookie", b.cookie}, headers...)...)
}

// connect makes a first request, for which the host dials its tunnel.
func (s previewStage) connect(b tab) {
	first := later(func() (page, error) { return b.get("/"), nil })
	asked := answer[link.OpenTunnel](s.stage, link.Done{})
	header := http.Header{"Authorization": {"Bearer " + s.pairing.Credential}}
	conn, _, err := tunnel.Connect(s.ctx, s.ctx, s.URL+tunnel.Path+"/"+asked.Tunnel, header) //nolint:bodyclose // it is closed
	testkit.Check(s.t, err)
	served := later(func() (any, error) {
		tunnel.Serve(s.ctx, conn, func(_ context.Context, to tunnel.Target) (net.Conn, *api.Failure) {
			if to.Run != s.session.Run || to.Port == 9 {
				return nil, &api.Failure{Code: api.CodeNotListening, Message: "Nothing <b>listens</b>."}
			}
			return testkit.Must(net.Dial("tcp", s.server.Listener.Addr().String())), nil
		})
		return nil, nil
	})
	s.t.Cleanup(func() { _ = conn.Close(); _, _ = served() })
	testkit.Same(s.t, "the first request", testkit.Must(first()).StatusCode, 200)
}

func (b tab) socket(origin string) (*websocket.Conn, error) {
	header := http.Header{"Cookie": {b.cookie}, "Origin": {origin}}
	ws, _, err := websocket.Dial(b.t.Context(), b.origin+"/socket", &websocket.DialOptions{HTTPClient: b.Client, HTTPHeader: header}) //nolint:bodyclose // the socket owns it
	if err == nil {
		b.t.Cleanup(func() { _ = ws.CloseNow() })
		testkit.Check(b.t, ws.Write(b.t.Context(), websocket.MessageText, []byte("ping")))
		_, echo, err := ws.Read(b.t.Context())
		testkit.Same(b.t, "the echo", string(testkit.Must(echo, err)), "ping")
	}
	return ws, err
}

func TestPreview_LinksAreForOnePortAndWorkOnce(t *testing.T) {
	t.Parallel()
	s := newPreviewStage(t, &api.HostSandbox{}, api.Confinement{})
	contains(t, refusedWith[api.Preview](t, api.CodeNotListening)(s.link(s.client, 0)), "start the server")
	contains(t, refusedWith[api.Preview](t, api.CodeNotListening)(s.link(s.client, 22, 5173)), "port 22", "5173")
	contains(t, refusedWith[api.Preview](t, api.CodeInvalid)(s.link(s.client, 0, 5173, 3000)), "3000, 5173")
	for _, headers := range [][]string{{"X-Forwarded-For", "192.0.2.7"}, {"Host", "192.0.2.1:7433"}} {
		headers = append(headers, "Authorization", "Bearer "+s.token)
		contains(t, visit(t, http.DefaultClient, "POST "+s.URL+"/api/v1/sessions/"+s.session.ID+"/previews", "{}", headers...).Text,
			api.CodePreviewUnreachable, "hub.preview_url")
	}

	only := testkit.Must(s.link(s.client, 0, 5173))
	first, other := s.newTab(only.URL), s.open(s.client, 3000)
	path := strings.TrimPrefix(only.URL, first.origin)
	testkit.Same(t, "no cookie, the link, and the link again",
		[]int{first.get("/").StatusCode, first.get(path).StatusCode, first.get(path).StatusCode}, []int{401, 303, 401})
	first.cookie = other.cookie
	testkit.Same(t, "another preview's cookie, and the app's token",
		[]int{first.get("/").StatusCode, first.get("/", "Authorization", "Bearer "+s.token).StatusCode}, []int{401, 401})
	row := fetch[api.Page[api.AuditRow]](s.stage, s.token, "GET /api/v1/audit?kind=preview", "", http.StatusOK).Items[0]
	testkit.Same(t, "the audit", []string{row.By, row.Session, row.Summary}, []string{api.Owner, s.session.ID, "port 3000"})

	s.connect(other)
	contains(t, other.get("/api/v1/info").Text, "Host: localhost:3000")
	gone := s.open(s.client, 9).get("/")
	testkit.Same(t, "a server that has gone", gone.StatusCode, 502)
	contains(t, gone.Text, "Nothing &lt;b&gt;listens")
}

func TestPreview_KeepsToItsOwnOrigin(t *testing.T) {
	t.Parallel()
	s := newPreviewStage(t, &api.HostSandbox{}, api.Confinement{})
	b, neighbour := s.open(s.client, 5173), s.open(s.client, 3000).origin
	s.connect(b)
	phone := browser(t, s.URL)
	signIn(s.stage, phone)
	apps := phone.HTTP.Jar.Cookies(testkit.Must(url.Parse(s.URL + "/api/v1/info")))[0]

	seen := b.get("/", "Cookie", apps.String()+"; cart=1; "+b.cookie+"; theme=\"a b\"", "Origin", b.origin, "Referer", b.origin+"/shop").Text
	contains(t, seen, "Cookie: cart=1; theme=\"a b\"\r\n", "Origin: http://localhost:5173\r\n", "Referer: http://localhost:5173/shop\r\n")

	got := b.get("/?" + url.Values{
		"Set-Cookie":      {apps.Name + "=x; Path=/api/v1", "reins_preview=x", "__Host-reins_preview=x", "=reins_preview=x", "cart=2; DOMAIN=localhost; Path=/"},
		"Clear-Site-Data": {`"cookies"`}, "Cache-Control": {"public, s-maxage=60, max-age=5"}, "Location": {"http://127.0.0.1:5173/next?a=1"},
	}.Encode()).Header
	testkit.Same(t, "what a server may say", [][]string{got["Set-Cookie"], got["Clear-Site-Data"], got["Cache-Control"], got["Location"]},
		[][]string{{"cart=2; Path=/"}, nil, {"private, max-age=5"}, {b.origin + "/next?a=1"}})

	var hints []textproto.MIMEHeader
	traced := httptrace.WithClientTrace(s.ctx, &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error { hints = append(hints, header); return nil },
	})
	hinted := testkit.Must(http.NewRequestWithContext(traced, http.MethodGet, b.origin+"/?Set-Cookie=reins_preview%3Dx", nil))
	hinted.Header.Set("Cookie", b.cookie)
	testkit.Check(t, testkit.Must(b.Do(hinted)).Body.Close()) //nolint:bodyclose // it is closed
	testkit.Same(t, "early hints", hints, nil)

	from := func(site, mode, dest string) int {
		return b.get("/", "Sec-Fetch-Site", site, "Sec-Fetch-Mode", mode, "Sec-Fetch-Dest", dest).StatusCode
	}
	testkit.Same(t, "its own fetch, a link, and a neighbour's fetch, script and frame", []int{
		from("same-origin", "cors", "empty"), from("cross-site", "navigate", "document"),
		from("same-site", "cors", "empty"), from("same-site", "no-cors", "script"), from("same-site", "navigate", "iframe"),
	}, []int{200, 200, 403, 403, 403})
	testkit.Must(b.socket(b.origin))
	_, err := b.socket(neighbour)
	contains(t, fmt.Sprint(err), "403")
}

func TestPreview_EndsWithTheRightToIt(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(previewStage, api.Token){
		"a revoked token": func(s previewStage, token api.Token) { testkit.Check(s.t, s.client.RevokeToken(s.ctx, token.ID)) },
		"a lower role": func(s previewStage, _ api.Token) {
			fetch[api.User](s.stage, s.token, "PATCH /api/v1/users/ann", `{"role":"viewer"}`, http.StatusOK)
		},
		"a host that is now guarded": func(s previewStage, _ api.Token) { s.describe(guardedHost) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPreviewStage(t, &api.HostSandbox{}, api.Confinement{})
			ann, token := person(s.stage, "ann", api.RoleOperator)
			hers, his := s.open(ann, 5173), s.open(s.client, 5173)
			s.connect(hers)
			ws := testkit.Must(hers.socket(hers.origin))
			end(s, token)
			_, _, err := ws.Read(s.ctx)
			testkit.Same(t, "her socket's end, and the next requests",
				[]any{err != nil && s.ctx.Err() == nil, hers.get("/").StatusCode, his.get("/").StatusCode}, []any{true, 401, 200})
		})
	}
}

func TestPreview_AGuestReachesASandboxedServer(t *testing.T) {
	t.Parallel()
	s := newPreviewStage(t, guardedHost, api.Confinement{Sandboxed: true})
	ann, _ := person(s.stage, "ann", api.RoleOperator)
	s.connect(s.open(ann, 5173))
	testkit.Same(t, "a guest has had a say in it", testkit.Must(s.store.Session(s.session.ID)).Steered, true)
}

func TestPreview_AHostThatLeavesTakesItsTunnel(t *testing.T) {
	t.Parallel()
	s := newPreviewStage(t, &api.HostSandbox{}, api.Confinement{})
	b := s.open(s.client, 5173)
	s.connect(b)
	ws := testkit.Must(b.socket(b.origin))
	s.host.Close()
	_, _, err := ws.Read(s.ctx)
	testkit.Same(t, "the socket has ended", err != nil && s.ctx.Err() == nil, true)
	contains(t, b.get("/").Text, "The host box is offline")
}

func TestBackground_AStopIsAudited(t *testing.T) {
	t.Parallel()
	s := newPreviewStage(t, &api.HostSandbox{}, api.Confinement{})
	ann, _ := person(s.stage, "ann", api.RoleOperator)
	stopped := later(func() (api.BackgroundCommand, error) { return ann.StopBackgroundCommand(s.ctx, s.session.ID, "9k") })
	answer[link.StopBackground](s.stage, api.BackgroundCommand{ID: "9k4x", Command: "npm run dev"})
	testkit.Must(stopped())
	s.host.Close()
	_, err := ann.StopBackgroundCommand(s.ctx, s.session.ID, "7f")

	var rows []string
	for _, row := range fetch[api.Page[api.AuditRow]](s.stage, s.token, "GET /api/v1/audit?kind=background", "", http.StatusOK).Items {
		rows = append(rows, row.By+" "+row.Action+" "+row.Summary)
	}
	testkit.Same(t, "the rows, newest first", rows,
		[]string{fmt.Sprint("ann failed ", err), "ann stop command 7f", "ann succeeded npm run dev", "ann stop command 9k"})
}
