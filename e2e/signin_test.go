package e2e_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// browser is a client with cookies and no token.
func browser(t *testing.T, hubURL string) *api.Client {
	t.Helper()
	c, err := api.NewClient(hubURL, "")
	testkit.Check(t, err)
	c.HTTP.Jar, err = cookiejar.New(nil)
	testkit.Check(t, err)
	return c
}

// inviteIn returns the code of the sign-in link in some output.
func inviteIn(t *testing.T, output string) string {
	t.Helper()
	link := regexp.MustCompile(`/#/signin/(\w+)`).FindStringSubmatch(output)
	if link == nil {
		t.Fatalf("no sign-in link in:\n%s", output)
	}
	return link[1]
}

func signIn(m *rig.Machine, c *api.Client) api.Token {
	m.T.Helper()
	token, err := c.SignIn(m.T.Context(), api.SignIn{Code: inviteIn(m.T, m.Must("invite")), Name: "phone"})
	testkit.Check(m.T, err)
	return token
}

type page struct {
	*http.Response
	Text string
}

// visit makes a request and reads all of the reply. Headers come as name, value.
func visit(t *testing.T, c *http.Client, route, body string, headers ...string) page {
	t.Helper()
	method, address, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	testkit.Check(t, err)
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := c.Do(req)
	testkit.Check(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	testkit.Check(t, err)
	return page{resp, string(data)}
}

func TestSignIn_ALinkWorksOnce(t *testing.T) {
	m, ctx := rig.Bare(t), t.Context()
	hub := "http://" + m.Addr
	greeting := m.Must("up", "--detach", "--listen", m.Addr)
	rig.Contains(t, greeting, hub+"/#/signin/", "A phone cannot reach", "--public-url")
	code := inviteIn(t, greeting)

	phone := browser(t, hub)
	reply := visit(t, phone.HTTP, "POST "+hub+"/api/v1/signin", `{"code":"`+code+`","name":"phone"}`)
	cookie := reply.Cookies()[0]
	testkit.Same(t, "the cookie", []any{reply.StatusCode, cookie.HttpOnly, cookie.SameSite, cookie.Secure, cookie.Path, cookie.MaxAge > 300*86400},
		[]any{201, true, http.SameSiteStrictMode, false, "", true})
	for name, text := range map[string]string{"the log": m.ReadFile(".reins/reins.log"), "the database": m.ReadFile(".reins/hub.db") + m.ReadFile(".reins/hub.db-wal"), "the reply": reply.Text} {
		if strings.Contains(text, code) || strings.Contains(text, cookie.Value) {
			t.Errorf("%s holds the code or the token", name)
		}
	}
	_, err := browser(t, hub).SignIn(ctx, api.SignIn{Code: code, Name: "second"})
	rig.Contains(t, refusal(t, err, api.CodeUnauthorized).Detail, "reins invite")
	rig.Contains(t, fetch[api.Problem](m, "", "POST /api/v1/signin", strings.Repeat(" ", 5000)+"{}", 413).Detail, "4 KiB")

	// Signing in again replaces the browser's token.
	var first api.Token
	testkit.Check(t, json.Unmarshal([]byte(reply.Text), &first))
	visit(t, phone.HTTP, "POST "+hub+"/api/v1/signout", "", api.HeaderPageKey, first.PageKey)
	signIn(m, phone)
	token := signIn(m, phone)
	info, err := phone.Info(ctx)
	testkit.Check(t, err)
	testkit.Same(t, "the caller", []string{info.Token, info.URL}, []string{token.ID, hub})
	m.Must("token", "create", "unused")
	var tokens []api.Token
	testkit.Eventually(t, "the CLI's token to be seen in use", func() bool {
		tokens = rig.JSON[[]api.Token](m, "token", "ls")
		return tokens[0].LastUsedAt != nil
	})
	testkit.Same(t, "the tokens", []any{len(tokens), tokens[0].Kind, tokens[1].Kind, tokens[2].Kind, tokens[2].LastUsedAt == nil},
		[]any{3, api.TokenLocal, api.TokenDevice, api.TokenScript, true})

	// Another hub on this machine shares the jar, and must not take the cookie's place.
	other := rig.Bare(t)
	other.Hub()
	tab := browser(t, "http://"+other.Addr)
	tab.HTTP = phone.HTTP
	signIn(other, tab)
	testkit.Check(t, tab.SignOut(ctx))
	testkit.Check(t, phone.SignOut(ctx))
	testkit.Same(t, "cookies left", len(phone.HTTP.Jar.Cookies(reply.Request.URL)), 0)
	testkit.Same(t, "tokens left", len(rig.JSON[[]api.Token](m, "token", "ls")), 2)
}

func TestSignIn_ALinkHasThePublicURL(t *testing.T) {
	m := rig.Bare(t)
	hub := m.Hub("--public-url", "https://Hub.test:443")
	rig.Contains(t, hub.Greeting(), "https://Hub.test:443/#/signin/", "█")
	hub.Kill()
	m.Hub("--public-url", "https://hub.test/reins/")
	testkit.Same(t, "the link", strings.Split(m.Must("invite"), "#")[0], "https://hub.test/reins/")
}
