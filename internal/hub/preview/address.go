package preview

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Address is where browsers find previews. With a wildcard in its name each has an origin of its own, and otherwise they share one.
// The zero Address says that the hub serves none.
type Address struct {
	scheme, name, port string // the port has its colon, or is empty if it is the scheme's usual one
	guessed            bool   // nobody has said that anything leads to it from elsewhere
}

// LocalAddress is that of a listener on loopback. Browsers take every name under localhost to be this machine.
func LocalAddress(port int) Address {
	return Address{scheme: "http", name: "*.localhost", port: ":" + strconv.Itoa(port), guessed: true}
}

// ParseAddress reads hub.preview_url, which must be another origin than the hub's.
func ParseAddress(setting, hubURL string) (Address, error) {
	u, err := url.Parse(setting)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return Address{}, fmt.Errorf("%q is not a URL like https://*.preview.example.com", setting)
	}
	a := addressOf(u)
	switch hub, _ := url.Parse(hubURL); {
	case strings.Trim(u.Path, "/") != "":
		return Address{}, errors.New("it may have no path, as servers expect to be at the top of theirs")
	case strings.Contains(strings.TrimPrefix(a.name, "*."), "*"):
		return Address{}, errors.New("a * may only be the first part of its name, as in https://*.preview.example.com")
	case hub != nil && addressOf(hub) == a:
		return Address{}, errors.New("it is the hub's own address, where a preview could act as the app; give it another name or port")
	}
	return a, nil
}

func addressOf(u *url.URL) Address {
	a := Address{scheme: u.Scheme, name: strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(u.Host, u.Port()), ":"))}
	if port := u.Port(); port != "" && port != map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		a.port = ":" + port
	}
	return a
}

// Secure reports whether browsers reach it by HTTPS.
func (a Address) Secure() bool { return a.scheme == "https" }

// Local reports whether it names the browser's own machine.
func (a Address) Local() bool {
	return strings.HasSuffix(a.name, ".localhost") || home.Loopback(strings.Trim(a.name, "[]"))
}

func (a Address) shared() bool { return !strings.HasPrefix(a.name, "*.") }

// nameOf stays the same for one device, so that a page finds again what it has stored. No other page can guess it.
func (a Address) nameOf(p *store.Pass) string {
	return strings.Replace(a.name, "*", ids.From(p.Token, p.Session, strconv.Itoa(p.Port)), 1)
}

func (a Address) originOf(p *store.Pass) string { return a.scheme + "://" + a.nameOf(p) + a.port }

// fits reports whether a request has come to the origin of a pass.
func (a Address) fits(r *http.Request, p *store.Pass) bool {
	return a.shared() || strings.EqualFold(hostname(r), a.nameOf(p))
}

func hostname(r *http.Request) string { return (&url.URL{Host: r.Host}).Hostname() }

// Link returns the link with a code.
func (a Address) Link(code string, p store.Pass) string {
	return a.originOf(&p) + openPath + "?code=" + code
}

// CheckReach refuses a caller of the API whose browser could not open a link.
func (a Address) CheckReach(r *http.Request) error {
	if a == (Address{}) {
		return problem.New(api.CodePreviewUnreachable,
			"The hub could not listen for previews when it started, and its log says why. Free their port or set hub.preview_listen, and restart the hub.")
	}
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // what is no address is no loopback
	direct := peer.Addr().IsLoopback() && r.Header.Get("X-Forwarded-For") == "" && r.Header.Get("Forwarded") == ""
	if !a.Local() || home.Loopback(hostname(r)) && (direct || !a.guessed) {
		return nil
	}
	return problem.New(api.CodePreviewUnreachable,
		"Previews can be opened only on the hub's own machine so far. To open them from here, lead an address of their own to "+
			"hub.preview_listen, name it in hub.preview_url in the hub's config.toml, and restart the hub.")
}
