package httpapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/reins/reins/internal/hub/auth"
)

// Probes are the paths that monitors call, by whatever name they know one replica.
var Probes = []string{"/healthz", "/readyz", "/metrics"}

// front is what every request passes first. It takes off the base path, and refuses what a page of another site may have sent.
func front(site *auth.Site, next http.Handler) handler {
	base := strings.TrimRight(site.URL().Path, "/")
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		// Some proxies take the base off and some leave it on.
		if rest, ok := strings.CutPrefix(r.URL.Path, base+"/"); ok && base != "" {
			r = r.Clone(r.Context())
			r.URL.Path, r.URL.RawPath = "/"+rest, ""
		} else if r.URL.Path == base && base != "" {
			http.Redirect(w, r, strings.TrimRight(site.URL().EscapedPath(), "/")+"/", http.StatusTemporaryRedirect)
			return nil
		}
		if !slices.Contains(Probes, r.URL.Path) {
			if err := site.CheckName(r); err != nil {
				return err
			}
		}
		if err := site.CheckOrigin(r); err != nil {
			return err
		}
		next.ServeHTTP(w, r)
		return nil
	}
}
