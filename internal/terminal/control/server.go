package control

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/wire/hook"
)

// Call is a request whose token is good.
type Call struct {
	Op      string
	Event   json.RawMessage
	Process proc.ID // that the token names
	Peer    int     // the client's pid, by the kernel's word
	From    From
}

// Handler answers a call. Its context ends when the client leaves. Unless the reply is nil, it
// is written, and then after, if set, hears whether the client has passed it on.
type Handler func(context.Context, Call) (reply any, after func(delivered bool))

// maxUnread is how many connections may be sending their request at a time. More wait to be accepted.
const maxUnread = 128

// Server is the bound socket.
type Server struct {
	key      Key
	path     string
	listener *net.UnixListener
}

// Listen binds the socket. The caller makes sure that it is the home's only host, so one that is there is stale.
func Listen(dir home.Dir) (_ *Server, err error) {
	s := &Server{path: socketPath(dir)}
	defer func() {
		if err != nil {
			err = fmt.Errorf("open the socket for hooks: %w", err)
		}
	}()
	if s.key, err = makeKey(dir); err != nil {
		return nil, err
	}
	short, done, err := sockpath.Short(s.path)
	if err != nil {
		return nil, err
	}
	defer done()
	_ = os.Remove(s.path) // what cannot be removed cannot be bound
	if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short}); err != nil {
		return nil, err
	}
	s.listener.SetUnlinkOnClose(false)
	return s, nil
}

// Close leaves the file, at which hooks are then refused.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve returns once ctx has ended, and every call with it.
func (s *Server) Serve(ctx context.Context, handle Handler) {
	var calls sync.WaitGroup
	defer calls.Wait()
	defer context.AfterFunc(ctx, s.Close)()
	unread := make(chan struct{}, maxUnread)
	for ctx.Err() == nil {
		unread <- struct{}{} // the end of ctx closes every connection, which frees its place
		conn, err := s.listener.AcceptUnix()
		if err != nil {
			<-unread
			time.Sleep(20 * time.Millisecond) // out of files, for now
			continue
		}
		calls.Go(func() { s.answer(ctx, conn, func() { <-unread }, handle) })
	}
}

// answer calls read once it has the request, or has given up on it.
func (s *Server) answer(ctx context.Context, conn *net.UnixConn, read func(), handle Handler) {
	var reading sync.WaitGroup
	defer reading.Wait()
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(hook.RequestTime))
	const receiptBytes = 4 << 10
	in := bufio.NewReader(io.LimitReader(conn, hook.MaxRequestBytes+receiptBytes))
	line, err := in.ReadBytes('\n')
	read()
	if err != nil {
		return
	}
	request, err := hook.Decode(line, func(given string) string { return s.key.Token(named(given)) })
	if err != nil {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	call := Call{Op: request.Op, Event: request.Event, Process: named(request.Token)}
	peer, _ := proc.Peer(conn) // without one it is nobody's
	call.Peer = peer.PID
	_ = json.Unmarshal(request.From, &call.From) // the handler refuses what it lacks

	// Without a handoff a client may close its half at once, so only then does an end mean that it has left.
	present, left := context.WithCancel(ctx)
	defer left()
	receipt := make(chan bool, 1)
	if request.Handoff {
		reading.Go(func() {
			_, err := in.ReadBytes('\n')
			receipt <- err == nil
			if err != nil {
				left()
			}
		})
	} else {
		receipt <- true
	}
	reply, after := handle(present, call)
	if reply == nil {
		return
	}
	_ = conn.SetDeadline(time.Now().Add(hook.ReceiptTime))
	if delivered := json.NewEncoder(conn).Encode(reply) == nil && <-receipt; after != nil {
		after(delivered)
	}
}
