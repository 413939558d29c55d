package proxy

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

// response is a server's, up to its body.
type response struct {
	head
	version string
	status  int
}

func readResponse(in *bufio.Reader) (response, error) {
	h, err := readHead(in)
	if _, malformed := errors.AsType[*refusal](err); malformed {
		return response{}, badGateway("The server's response cannot be passed on. %v", err)
	} else if err != nil {
		return response{}, err
	}
	version, rest, _ := strings.Cut(h.start, " ")
	code, _, _ := strings.Cut(rest, " ")
	status, err := strconv.Atoi(code)
	if err != nil || !strings.HasPrefix(version, "HTTP/1.") {
		return response{}, badGateway("The server's response is not HTTP/1.")
	}
	return response{h, version, status}, nil
}

// exchange passes on one plain request and its response, and reports whether the client may send another.
// A server's connection is used once, so whatever else the client sends is judged as a request of its own.
func exchange(client *peer, server *link, req *request) (more bool) {
	if server.upstream != nil && strings.EqualFold(req.method, http.MethodTrace) { // the echo would have its password
		refuse(client, &refusal{http.StatusForbidden, "TRACE is not passed to the host's own proxy."})
		return false
	}
	if server.write(req.headFor(server).String()) != nil {
		client.resetOnClose()
		return false
	}
	awaitBody := sendBody(client, server.peer, req.length)
	resp, err := relayResponse(client, server.peer, req)
	sent := awaitBody()
	_, refused := errors.AsType[*refusal](err)
	switch {
	case refused:
		refuse(client, err)
	case err != nil:
		client.resetOnClose()
	case sent && resp.status == http.StatusSwitchingProtocols:
		tunnel(client, server.peer)
	case sent && resp.length(req) != untilEOF && req.keepsAlive(req.version) && resp.keepsAlive(resp.version):
		return true
	default:
		client.finish()
	}
	return false
}

// sendBody passes on a request's body while its response comes back, and then tells the server if the client hangs up.
// The function that it returns ends that, and reports whether the whole body went.
func sendBody(client, server *peer, length int64) (await func() bool) {
	sent, done := make(chan bool, 1), make(chan struct{})
	go func() {
		defer close(done)
		err := client.relayBody(server, length)
		sent <- err == nil
		if err != nil {
			server.closeWrite() // it may have answered already, and be done with reading
		} else if _, err := client.in.Peek(1); errors.Is(err, io.EOF) {
			server.closeWrite()
		} else if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			_ = server.conn.Close()
		}
	}()
	return func() bool {
		_, _ = client.conn.SetReadDeadline(time.Now().Add(grace)), server.conn.SetWriteDeadline(time.Now().Add(grace))
		whole := <-sent
		_ = client.conn.SetReadDeadline(interrupt)
		<-done
		_, _ = client.conn.SetReadDeadline(time.Time{}), server.conn.SetWriteDeadline(time.Time{})
		return whole
	}
}

// relayResponse passes on the interim responses and the final one. Its error is a refusal only if nothing of the final one has gone.
func relayResponse(client, server *peer, req *request) (response, error) {
	for {
		resp, err := readResponse(server.in)
		if err != nil {
			return resp, err
		}
		switches := resp.status == http.StatusSwitchingProtocols
		if switches && req.values("Upgrade") == nil {
			return resp, badGateway("The server switched protocols unasked.")
		}
		if err := client.write(resp.String()); err != nil || switches {
			return resp, err
		}
		if resp.status < http.StatusOK {
			continue
		}
		if server.relayBody(client, resp.length(req)) != nil {
			return resp, io.ErrUnexpectedEOF
		}
		return resp, nil
	}
}

// length is that of the body. Where the head is unclear about it, the client is left to make of the rest what it can.
func (r response) length(req *request) int64 {
	if req.method == http.MethodHead || r.status == http.StatusNoContent || r.status == http.StatusNotModified {
		return 0
	}
	length, _ := r.bodyLength()
	return length
}
