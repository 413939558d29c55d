// Package preview shows, in a browser, the servers that sessions run.
//
// What such a server sends was written by an agent, so it is served on a listener and an origin that are not the app's.
// A browser gets in with a one-time link, which gives it a cookie for one port of one session. That ends with the token
// that asked for the link, and so do its open connections. No cookie of reins' is passed to a server, or set by one.
package preview

import (
	"context"
	"errors"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
)

// openPath is the one path that is not the server's.
const openPath = "/.reins/open"

// maxCookies bounds those of our name that are tried. A page can add more, but none that works.
const maxCookies = 4

// Server is the handler of the previews' listener.
type Server struct {
	Address Address
	Ledger  ledger.Previews
	Tunnels *hostlink.Tunnels
	Trouble *trouble.Monitor
	Tasks   *background.Group
	Log     *slog.Logger

	visits sync.Map // *visit by its cookie's secret
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	serve := s.forward
	if r.URL.Path == openPath && r.Method == http.MethodGet {
		serve = s.open
	}
	if err := serve(w, r); err != nil {
		s.refuse(w, err)
	}
}

func (s *Server) cookieName() string {
	if s.Address.Secure() {
		return "__Host-" + cookiePrefix + "preview" // which no page of a neighbouring name can set
	}
	return cookiePrefix + "preview"
}

// open spends a link.
func (s *Server) open(w http.ResponseWriter, r *http.Request) error {
	before, _ := s.visitOf(r) // most have none
	secret, pass, err := s.Ledger.SpendLink(r.URL.Query().Get("code"), func(p *store.Pass) bool { return s.Address.fits(r, p) })
	switch {
	case err == nil:
		// Strict would leave it out of the very next request, which the app has begun.
		http.SetCookie(w, &http.Cookie{
			Name: s.cookieName(), Value: secret, Path: "/", MaxAge: int(time.Until(pass.Until).Seconds()),
			HttpOnly: true, Secure: s.Address.Secure(), SameSite: http.SameSiteLaxMode,
		})
		if s.Address.shared() && (before == nil || before.Session != pass.Session || before.Port != pass.Port) {
			w.Header().Set("Clear-Site-Data", `"storage"`)
		}
	case !errors.Is(err, store.ErrNotFound):
		return err
	case before == nil || s.Address.shared(): // where the cookie may be that of another preview
		return problem.New(api.CodeUnauthorized, "This link has been used, or has expired. Open the preview again from reins.")
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

func (s *Server) forward(w http.ResponseWriter, r *http.Request) error {
	v, err := s.visitOf(r)
	switch {
	case err != nil:
		return err
	case fromAnotherPage(r, v.origin):
		return problem.New(api.CodeForbidden, "A page from another origin cannot use this preview.")
	case s.Address.shared() && r.Header.Get("Service-Worker") != "":
		return problem.New(api.CodeForbidden, "Previews share this address, so none may have a service worker, which would outlast it.")
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(v.life, cancel)()
	v.proxy.ServeHTTP(w, r.WithContext(ctx))
	return nil
}

// visitOf returns the visit that a request's cookie stands for.
func (s *Server) visitOf(r *http.Request) (*visit, error) {
	cookies := r.CookiesNamed(s.cookieName())
	for _, cookie := range cookies[:min(len(cookies), maxCookies)] {
		v, err := s.load(cookie.Value)
		if err == nil && s.Address.fits(r, &v.Pass) {
			return v, nil
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return nil, problem.New(api.CodeUnauthorized, "This preview is closed to this browser. Open it from reins, or with `reins preview SESSION`.")
}

const refusalPage = `<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark"><title>reins preview</title>
<p style="font:1.1rem/1.5 system-ui;max-width:32rem;margin:20vh auto;padding:0 1.5rem">%s</p>
`

func (s *Server) refuse(w http.ResponseWriter, err error) {
	p := s.Trouble.Explain(err)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	if p.Status == http.StatusConflict { // the host or its server is away, which a page's own code knows as this
		w.WriteHeader(http.StatusBadGateway)
	} else {
		w.WriteHeader(p.Status)
	}
	fmt.Fprintf(w, refusalPage, html.EscapeString(p.Detail))
}
