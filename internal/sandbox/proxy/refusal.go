package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

const maxPhraseBytes = 400

// refusal is an error that the client is told of, in a response of the proxy's own.
type refusal struct {
	status int
	why    string
}

var errNoListener = &refusal{http.StatusBadGateway, "Connection refused: nothing listens on that port, in the sandbox or outside it."}

func (r *refusal) Error() string { return r.why }

func badRequest(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func badGateway(format string, args ...any) error {
	return &refusal{http.StatusBadGateway, fmt.Sprintf(format, args...)}
}

// response has the reason in its status line too, as that is all that most clients show when a CONNECT fails.
func (r *refusal) response() []byte {
	body := "reins sandbox: " + r.why
	phrase := strings.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return ' '
		}
		return c
	}, body)
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		r.status, phrase[:min(len(phrase), maxPhraseBytes)], len(body)+1, body)
}

// refuse answers a client if err is a refusal. Any other error means that the client has gone.
func refuse(client *peer, err error) {
	if r, ok := errors.AsType[*refusal](err); ok && client.write(string(r.response())) == nil {
		client.finish()
	}
}
