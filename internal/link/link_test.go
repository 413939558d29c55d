package link

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/api"
)

// pipeListener accepts one connection that is in memory, so that time can be faked.
type pipeListener struct {
	conns chan net.Conn
	once  sync.Once
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l *pipeListener) Close() error   { l.once.Do(func() { close(l.conns) }); return nil }
func (l *pipeListener) Accept() (net.Conn, error) {
	if c, ok := <-l.conns; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func connect(t *testing.T) (near, far *Conn) {
	client, server := net.Pipe()
	ln := &pipeListener{conns: make(chan net.Conn, 1)}
	ln.conns <- server
	accepted := make(chan *websocket.Conn, 1)
	go func() {
		_ = http.Serve(ln, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ws, _ := websocket.Accept(w, r, nil)
			accepted <- ws
		}))
	}()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return client, nil }}
	ws, _, err := websocket.Dial(t.Context(), "http://localhost", &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		t.Fatal(err)
	}
	near, far = NewConn(ws), NewConn(<-accepted)
	t.Cleanup(func() { near.Close(); far.Close(); _ = ln.Close() })
	return near, far
}

func TestLane_KeepsToItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := connect(t)
		quarter := &Prompt{NewPrompt: api.NewPrompt{Text: strings.Repeat("x", Window/4)}}
		lane := NewLane(10)
		go func() {
			_ = lane.Run(t.Context(), near, func(after int64) ([]Stored, bool, error) {
				frame, err := Encode("run", after+1, quarter)
				return []Stored{{after + 1, frame}}, true, err
			})
		}()
		last := int64(10)
		go func() {
			for {
				frame, err := far.Read(t.Context())
				if err != nil {
					return
				}
				if fresh, err := Fresh("run", last, frame.Seq); !fresh {
					t.Errorf("frame %d came after %d: %v", frame.Seq, last, err)
				}
				last = frame.Seq
			}
		}()
		for _, step := range [][2]int64{{10, 14}, {12, 16}, {11, 16}, {16, 20}} {
			synctest.Wait()
			lane.Ack(step[0])
			if synctest.Wait(); last != step[1] {
				t.Errorf("after the ack %d the last frame is %d, want %d", step[0], last, step[1])
			}
		}
	})
}

func TestHeartbeat_NoticesOnlySilence(t *testing.T) {
	for _, answers := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			near, far := connect(t)
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			go func() { _, _ = near.Read(ctx) }()
			go func() {
				if answers {
					_, _ = far.Read(ctx)
				}
				for ctx.Err() == nil { // takes the pings, as a half-open connection would
					if _, _, err := far.ws.Read(ctx); err != nil {
						return
					}
				}
			}()
			start := time.Now()
			err := near.Heartbeat(ctx)
			if want := map[bool]time.Duration{true: time.Hour, false: time.Minute}[answers]; time.Since(start) != want {
				t.Errorf("with answers %v the heartbeat ended after %v (%v), want %v", answers, time.Since(start), err, want)
			}
		})
	}
}
