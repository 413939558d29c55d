package auth

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
)

// Site is the hub's address as browsers know it. It refuses what a page of another site may have sent.
type Site struct {
	public      *url.URL
	certified   func(name string) bool
	crossOrigin *http.CrossOriginProtection
}

// NewSite takes the hub's URL, and a function that says whether its TLS certificate has a name. That is nil without one.
func NewSite(public *url.URL, certified func(name string) bool) *Site {
	s := &Site{public: public, certified: certified, crossOrigin: http.NewCrossOriginProtection()}
	// For a browser that sends only Origin, behind a proxy that rewrites Host. An origin from a parsed URL is valid.
	_ = s.crossOrigin.AddTrustedOrigin(s.Origin())
	return s
}

func (s *Site) URL() *url.URL { return s.public }

func (s *Site) Origin() string { return origin(s.public) }

// CheckName refuses a name that a stranger could point at this machine, and so share an origin with the hub.
func (s *Site) CheckName(r *http.Request) error {
	name := strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."))
	_, notAnAddress := netip.ParseAddr(name)
	if notAnAddress == nil || name == "localhost" || strings.EqualFold(name, s.public.Hostname()) || s.certified != nil && s.certified(name) {
		return nil
	}
	return problem.New(api.CodeForbidden,
		"This hub does not answer to the name %q. If that is its address, start it with --public-url.", text.Line(r.Host, 100))
}

// CheckOrigin refuses a write by a page of another origin.
func (s *Site) CheckOrigin(r *http.Request) error {
	if s.crossOrigin.Check(r) != nil {
		return problem.New(api.CodeForbidden, "A page from another origin cannot write to this hub.")
	}
	return nil
}

// secure reports whether the browser used HTTPS, to the hub or to its proxy.
func (s *Site) secure(r *http.Request) bool {
	public := origin(s.public)
	proxied := origin(&url.URL{Scheme: "https", Host: r.Host}) == public || r.Header.Get("Origin") == public ||
		r.Header.Get("X-Forwarded-Proto") == "https"
	return r.TLS != nil || s.public.Scheme == "https" && proxied
}

// origin is u's, as a browser writes it.
func origin(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.ToLower(strings.TrimSuffix(u.Host, usual))
}
