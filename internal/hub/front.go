package hub

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
)

// Probes are the paths that monitors call, by whatever name they know one replica.
var Probes = []string{"/healthz", "/readyz", "/metrics"}

// front is what every request passes first. It takes off the base path, and
// refuses what a page of another site may have sent.
func (h *Hub) front(next http.Handler) http.Handler {
	base := strings.TrimRight(h.public.Path, "/")
	crossOrigin := http.NewCrossOriginProtection()
	// For a browser that sends only Origin, behind a proxy that rewrites Host. An origin from a parsed URL is valid.
	_ = crossOrigin.AddTrustedOrigin(origin(h.public))
	return h.plain(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		// Some proxies take the base off and some leave it on.
		if rest, ok := strings.CutPrefix(r.URL.Path, base+"/"); ok && base != "" {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = "/"+rest, ""
		} else if r.URL.Path == base && base != "" {
			http.Redirect(w, r, strings.TrimRight(h.public.EscapedPath(), "/")+"/", http.StatusTemporaryRedirect)
			return nil
		}
		if !slices.Contains(Probes, r.URL.Path) && !h.answersTo(hostname(r)) {
			return problem.New(api.CodeForbidden, "This hub does not answer to the name %q. If that is its address, start it with --public-url.", text.Line(r.Host, 100))
		}
		if crossOrigin.Check(r) != nil {
			return problem.New(api.CodeForbidden, "A page from another origin cannot write to this hub.")
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

// answersTo refuses a name that a stranger could point at this machine, and so share an origin with the hub.
func (h *Hub) answersTo(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || strings.EqualFold(name, h.public.Hostname()) || h.Certified != nil && h.Certified(name)
}

func hostname(r *http.Request) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: r.Host}).Hostname(), "."))
}

// origin is u's, as a browser writes it.
func origin(u *url.URL) string {
	usual := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.ToLower(strings.TrimSuffix(u.Host, usual))
}

// secure reports whether the browser used HTTPS, to the hub or to its proxy.
func (h *Hub) secure(r *http.Request) bool {
	public := origin(h.public)
	proxied := origin(&url.URL{Scheme: "https", Host: r.Host}) == public || r.Header.Get("Origin") == public || r.Header.Get("X-Forwarded-Proto") == "https"
	return r.TLS != nil || h.public.Scheme == "https" && proxied
}
