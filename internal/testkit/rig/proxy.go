package rig

import (
	"bytes"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// Proxy passes TCP connections on, and can break them as a network does.
type Proxy struct {
	Addr string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
	seen  *bytes.Buffer     // nil in a balancer
	flow  sync.RWMutex      // locked while it stalls
	deaf  map[net.Conn]bool // not closed when its other half is
}

// NewProxy serves until the test ends.
func NewProxy(t *testing.T, target string) *Proxy {
	t.Helper()
	return newProxy(t, new(bytes.Buffer), target)
}

// NewBalancer is a proxy that gives each connection to the next of some targets, and keeps no record of what passes.
func NewBalancer(t *testing.T, targets ...string) *Proxy {
	t.Helper()
	return newProxy(t, nil, targets...)
}

func newProxy(t *testing.T, seen *bytes.Buffer, targets ...string) *Proxy {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	p := &Proxy{Addr: ln.Addr().String(), seen: seen, deaf: map[net.Conn]bool{}}
	var wg sync.WaitGroup
	t.Cleanup(func() {
		_ = ln.Close()
		p.Cut()
		wg.Wait()
	})
	wg.Go(func() {
		for n := 0; ; n++ {
			near, err := ln.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", targets[n%len(targets)])
			if err != nil {
				_ = near.Close()
				continue
			}
			p.track(near, far)
			for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
				wg.Go(func() {
					_, _ = io.Copy(io.MultiWriter(recorder{p}, pair[0]), pair[1])
					p.mu.Lock()
					defer p.mu.Unlock()
					if !p.deaf[pair[0]] {
						_ = pair[0].Close()
					}
				})
			}
		}
	})
	return p
}

func (p *Proxy) track(conns ...net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = append(p.conns, conns...)
	if p.cut {
		p.closeAll()
	}
}

func (p *Proxy) closeAll() {
	for _, c := range p.conns {
		_ = c.Close()
	}
	p.conns = nil
}

// Cut ends every connection, and each new one until [Proxy.Restore].
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	p.closeAll()
}

// Restore lets new connections through again.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
}

// Stall holds back all traffic until the result is called.
func (p *Proxy) Stall() (resume func()) {
	p.flow.Lock()
	return p.flow.Unlock
}

// HalfClose ends what flows to one side of the newest connection: 0 is the side that dialled, and 1 the target.
func (p *Proxy) HalfClose(side int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.conns) == 0 {
		return
	}
	if tcp, ok := p.conns[len(p.conns)-2+side].(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
}

// Strand closes the newest connection for the side that dialled, and leaves the target to find out.
func (p *Proxy) Strand() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.conns) == 0 {
		return
	}
	p.deaf[p.conns[len(p.conns)-1]] = true
	_ = p.conns[len(p.conns)-2].Close()
}

// Count returns how often text has passed through.
func (p *Proxy) Count(text string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes.Count(p.seen.Bytes(), []byte(text))
}

type recorder struct{ p *Proxy }

func (r recorder) Write(data []byte) (int, error) {
	r.p.flow.RLock()
	defer r.p.flow.RUnlock()
	if r.p.seen == nil {
		return len(data), nil
	}
	r.p.mu.Lock()
	defer r.p.mu.Unlock()
	return r.p.seen.Write(data)
}

// Saw reports whether text has passed through, in either direction.
func (p *Proxy) Saw(text string) bool { return p.Count(text) > 0 }
