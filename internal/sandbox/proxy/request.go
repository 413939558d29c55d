package proxy

import (
	"bufio"
	"net/http"
	"slices"
	"strings"

	"github.com/reins/reins/internal/gate/domain"
)

// request is a client's, up to its body.
type request struct {
	head
	method, version string
	to              domain.Target
	authority       string // as it belongs in a Host header
	path            string // with the query
	length          int64
}

func readRequest(in *bufio.Reader) (*request, error) {
	h, err := readHead(in)
	if err != nil {
		return nil, err
	}
	parts := strings.Split(h.start, " ")
	if len(parts) != 3 || !isToken(parts[0]) || parts[2] != "HTTP/1.1" && parts[2] != "HTTP/1.0" || strings.ContainsFunc(h.start, isControl) {
		return nil, badRequest("This is an HTTP proxy, and that was no HTTP/1 request.")
	}
	for _, field := range h.fields {
		if name, _, ok := strings.Cut(field, ":"); !ok || !isToken(name) {
			return nil, badRequest("The header %.100q is not valid.", field)
		}
	}
	req := &request{head: h, method: parts[0], version: parts[2]}
	if strings.EqualFold(req.method, http.MethodConnect) {
		req.method = http.MethodConnect
		req.to, err = parseTarget(parts[1])
		return req, err
	}
	if req.length, err = h.bodyLength(); err != nil || req.length == chunked && req.version == "HTTP/1.0" {
		return nil, errBadLength
	} else if req.length == untilEOF {
		req.length = 0
	}
	return req, req.setURL(parts[1])
}

func isControl(c rune) bool { return c < ' ' || c == 0x7f }

func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c) })
}

func parseTarget(text string) (domain.Target, error) {
	to, err := domain.ParseTarget(text)
	if err != nil {
		return to, badRequest("Nothing can connect to %.100q: %v.", text, err)
	}
	return to, nil
}

func (r *request) setURL(url string) (err error) {
	scheme, rest, _ := strings.Cut(url, "://")
	if !strings.EqualFold(scheme, "http") && !strings.EqualFold(scheme, "ws") {
		return badRequest("This proxy takes a whole http:// URL. For https:// or any other protocol, the client must use CONNECT.")
	}
	end := strings.IndexAny(rest+"/", "/?#")
	r.authority, r.path = rest[strings.LastIndexByte(rest[:end], '@')+1:end], "/"+strings.TrimPrefix(rest[end:], "/")
	if r.to, err = parseTarget(domain.WithPort(r.authority, "80")); err != nil {
		return err
	}
	// A request may be signed with its Host header, so that keeps its spelling unless a server could read it otherwise.
	if canonical := r.to.String(); !strings.EqualFold(r.authority, canonical) && !strings.EqualFold(r.authority+":80", canonical) ||
		strings.ContainsFunc(r.authority, func(c rune) bool { return c > '~' }) {
		r.authority = strings.TrimSuffix(canonical, ":80")
	}
	return nil
}

// headFor returns the head to send on. A server outside is given the Host that was judged, or it might serve another site of its own.
func (r *request) headFor(server *link) head {
	h := head{r.method + " " + r.path + " " + r.version, r.without("Proxy-Connection", "Proxy-Authorization")}
	if server.inside {
		return h
	}
	at := max(slices.IndexFunc(h.fields, func(field string) bool { return named(field, "Host") }), 0)
	h.fields = slices.Insert(h.without("Host"), at, "Host: "+r.authority)
	if server.upstream != nil {
		h.start = r.method + " http://" + r.authority + r.path + " " + r.version
		h.fields = append(h.fields, authorization(server.upstream)...)
	}
	return h
}
