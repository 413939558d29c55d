//go:build linux

package warden

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/sandbox/proxy"
	"github.com/reins/reins/internal/terminal/control"
)

// serveNetwork serves the sandbox's listeners, until the process ends.
func (w *warden) serveNetwork(ctx context.Context, in inside) error {
	hostHome := home.Dir(w.plan.Home)
	j := newJudge(w.dir, func(ctx context.Context, c control.Connection) (control.Outcome, error) {
		return control.Ask(ctx, hostHome, control.OpConnect, c)
	})
	go j.tellHost(ctx)
	loopback := proxy.NewLoopback(in.loopback)
	if err := serveInlet(ctx, w.dir, loopback.Dial); err != nil {
		return err
	}
	p := &proxy.Proxy{
		Open: w.plan.Open, Closed: w.plan.Closed, Judge: j.judge, Refused: j.refused, Inside: loopback.Dial,
		Upstream: func(to *url.URL) (*url.URL, error) { return http.ProxyFromEnvironment(&http.Request{URL: to}) },
	}
	for _, f := range in.forwards {
		if err := serve(f.listener, func(l net.Listener) error { return p.Forward(l, f.to) }); err != nil {
			return err
		}
	}
	return serve(in.proxy, p.Serve)
}

func serve(socket *os.File, server func(net.Listener) error) error {
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err == nil {
		go func() { _ = server(listener) }() // the listener is never closed
	}
	return err
}
