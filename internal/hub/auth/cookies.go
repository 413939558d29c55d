package auth

import (
	"net/http"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/ledger"
)

const cookieLife = 400 * 24 * time.Hour // the most that browsers grant

// Cookies keeps the first half of a browser's token. The page has the other, and sends it as its page key.
type Cookies struct {
	name string
	site *Site
}

// NewCookies takes something that no other hub has, since the hubs on one machine's ports share their cookies.
func NewCookies(site *Site, unique string) Cookies { return Cookies{"reins_" + ids.From(unique), site} }

// Set puts the first half of a secret in the cookie. An empty secret clears it. The cookie names no
// path, so that the browser scopes it to the route's folder, wherever a proxy has put that.
func (c Cookies) Set(w http.ResponseWriter, r *http.Request, secret string) {
	value, _ := ledger.SplitDeviceSecret(secret)
	cookie := &http.Cookie{Name: c.name, Value: value, MaxAge: -1, HttpOnly: true, Secure: c.site.secure(r), SameSite: http.SameSiteStrictMode}
	if secret != "" {
		cookie.MaxAge = int(cookieLife.Seconds())
	}
	w.Header().Set("Cache-Control", "no-store")
	http.SetCookie(w, cookie)
}

// Secret returns the secret that a browser presents, or "" if it lacks either half.
func (c Cookies) Secret(r *http.Request) string {
	cookie, err := r.Cookie(c.name)
	if key := pageKey(r); err == nil && key != "" {
		return ledger.DeviceSecret(cookie.Value, key)
	}
	return ""
}

// pageKey also looks among a WebSocket's subprotocols, the only header that a page can set on one.
func pageKey(r *http.Request) string {
	for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if key, ok := strings.CutPrefix(strings.TrimSpace(protocol), "page-key."); ok {
			return key
		}
	}
	return r.Header.Get(api.HeaderPageKey)
}
