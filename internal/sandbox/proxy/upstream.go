package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
)

// upstreamFor returns the host's own proxy for an attempt, or nil.
func (r *router) upstreamFor(a attempt) (*url.URL, error) {
	if r.Upstream == nil || a.to.Localhost() || a.to.Addr.IsLoopback() {
		return nil, nil
	}
	wanted := &url.URL{Scheme: "http", Host: a.to.String()}
	if a.tunnel && a.to.Port != 80 {
		wanted.Scheme = "https"
	}
	upstream, err := r.Upstream(wanted)
	if err != nil || upstream != nil && upstream.Scheme != "http" && upstream.Scheme != "https" { // the error may quote the password
		return nil, badGateway("The host's own proxy, in HTTP_PROXY or HTTPS_PROXY, is not an http:// or https:// URL.")
	}
	return upstream, nil
}

// authorization returns the header that has a proxy's password, if it has one.
func authorization(upstream *url.URL) []string {
	if upstream.User == nil {
		return nil
	}
	password, _ := upstream.User.Password()
	return []string{"Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(upstream.User.Username()+":"+password))}
}

func (r *router) dialUpstream(ctx context.Context, a attempt, upstream *url.URL) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	port := cmp.Or(upstream.Port(), map[string]string{"http": "80", "https": "443"}[upstream.Scheme])
	conn, err := r.machine.dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), port))
	if err != nil {
		return nil, badGateway("The host cannot connect to its own proxy: %v.", err)
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	server := newPeer(conn)
	if !a.tunnel {
		return &link{peer: server, upstream: upstream}, nil
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = requestTunnel(server, a.to.String(), upstream)
	if stop(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &link{peer: server}, nil
}

func requestTunnel(server *peer, target string, upstream *url.URL) error {
	connect := head{"CONNECT " + target + " HTTP/1.1", append([]string{"Host: " + target}, authorization(upstream)...)}
	var resp response
	err := server.write(connect.String())
	if err == nil {
		resp, err = readResponse(server.in)
	}
	switch {
	case err != nil:
		return badGateway("The host's own proxy gave no answer: %v", err)
	case resp.status < http.StatusOK || resp.status >= http.StatusMultipleChoices:
		return badGateway("%s is allowed, but the host's own proxy answered %.100q.", target, resp.start)
	}
	return nil
}
