package preview

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"github.com/reins/reins/internal/home"
)

// cookiePrefix starts the name of each cookie of reins'. Cookies ignore ports, so the app's may come here too.
const cookiePrefix = "reins_"

// fromAnotherPage reports whether a page of another origin has made a request, other than by a link that leads here.
// Browsers would send the cookie with it from a neighbouring name or port, where other previews are.
func fromAnotherPage(r *http.Request, origin string) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "": // as over plain HTTP, and on a WebSocket
		from := r.Header.Get("Origin")
		return from != "" && from != origin
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Mode") != "navigate" || r.Header.Get("Sec-Fetch-Dest") != "document"
}

// headerRules make a server see a browser on its own machine, as development servers insist on, and keep its answers to its own origin.
type headerRules struct {
	origin string // the browser's name for the server
	local  string // the server's own, as host:port
	port   string
	shared bool // other previews have the same origin
}

func (h headerRules) rewrite(pr *httputil.ProxyRequest) {
	out := pr.Out
	out.URL.Scheme, out.URL.Host, out.Host = "http", h.local, h.local
	out.URL.RawQuery = pr.In.URL.RawQuery // the proxy drops what it cannot parse, and we read none of it
	for _, name := range []string{"Origin", "Referer"} {
		if rest, ours := strings.CutPrefix(out.Header.Get(name), h.origin); ours && (rest == "" || rest[0] == '/') {
			out.Header.Set(name, "http://"+h.local+rest)
		}
	}
	pairs := slices.DeleteFunc(strings.Split(strings.Join(out.Header.Values("Cookie"), "; "), ";"), func(pair string) bool {
		return strings.TrimSpace(pair) == "" || namesOurCookie(pair)
	})
	if out.Header.Del("Cookie"); len(pairs) > 0 {
		out.Header.Set("Cookie", strings.TrimSpace(strings.Join(pairs, ";")))
	}
}

// namesOurCookie also knows one without a name, whose value a browser sends back alone.
func namesOurCookie(pair string) bool {
	name := strings.ToLower(strings.TrimLeft(pair, "= \t"))
	return strings.HasPrefix(strings.TrimPrefix(name, "__host-"), cookiePrefix)
}

// beyondTheOrigin are headers that would affect the app or other previews, which may have the same name or domain.
var beyondTheOrigin = []string{"Clear-Site-Data", "Strict-Transport-Security", "Alt-Svc", "Nel"}

// forSharedCaches would have a cache before the hub show an answer to people with no cookie.
var forSharedCaches = []string{"Cdn-Cache-Control", "Surrogate-Control", "X-Accel-Expires", "X-Accel-Redirect"}

func (h headerRules) clean(header http.Header) {
	for _, name := range slices.Concat(beyondTheOrigin, forSharedCaches) {
		header.Del(name)
	}
	cookies := header.Values("Set-Cookie")
	header.Del("Set-Cookie")
	for _, cookie := range cookies {
		if pair, attributes, _ := strings.Cut(cookie, ";"); !namesOurCookie(pair) {
			header.Add("Set-Cookie", strings.Join(append([]string{pair}, without(attributes, ";", "domain")...), ";"))
		}
	}
	caching := without(strings.Join(header.Values("Cache-Control"), ","), ",", "public", "private", "s-maxage")
	header.Set("Cache-Control", strings.Join(append([]string{"private"}, caching...), ","))
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	if h.shared { // or the browser's cache would mix the files of two previews
		header.Add("Vary", "Cookie")
	}
	if to, err := url.Parse(header.Get("Location")); err == nil && home.Loopback(to.Hostname()) && to.Port() == h.port {
		to.Scheme, to.Host, to.User = "", "", nil
		header.Set("Location", h.origin+to.String())
	}
}

// without splits a list of NAME or NAME=value, and leaves out some names.
func without(list, separator string, names ...string) []string {
	return slices.DeleteFunc(strings.Split(list, separator), func(item string) bool {
		name, _, _ := strings.Cut(strings.ToLower(item), "=")
		return strings.TrimSpace(item) == "" || slices.Contains(names, strings.TrimSpace(name))
	})
}
