// Package bridge stands between Codex's own terminal and its app-server, and
// lets a driver in as a second party. It is the program of a keeper.
//
// The server has one client, so it opens no socket, and ours admits only the
// terminal's processes. Whatever the terminal asks for, every command asks. The
// desk sees a request once the gate has passed it on, or has been silent for too
// long. The server gets one answer to it, and the driver hears whose that was.
package bridge

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/terminal/typist"
)

// Command is the hidden one of reins that calls [Serve].
const Command = "codex-bridge"

// Socket is the name of the terminal's, in the run's folder.
const Socket = "terminal"

const (
	lookEvery = 200 * time.Millisecond
	exitTime  = 2 * time.Second // for the server, once its stdin has closed
	backlog   = 1 << 14         // lines for a peer that does not read, such as a suspended terminal
)

// Options say what to join.
type Options struct {
	Socket   string    // a path that can be bound
	Terminal proc.ID   // it and its descendants may connect, and the bridge lasts as long
	Pane     tmux.Pane // the terminal's, if it has one
	Server   []string  // the command of an app-server on stdio
	// Sandboxed says that the server and the terminal each have a sandbox. Then only the first process to connect is ever admitted.
	Sandboxed bool

	Stdin          io.Reader // the driver's
	Stdout, Stderr io.Writer
}

// Serve returns nil once the terminal has gone or ctx has ended, and an error if the server went first.
// It leaves reads of Stdin behind, so the process should then exit.
func Serve(ctx context.Context, o Options) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: o.Socket})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false) // the file marks the run as a terminal's
	if err := os.Chmod(o.Socket, 0o600); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := exec.CommandContext(ctx, o.Server[0], o.Server[1:]...)
	if o.Sandboxed {
		server.Env = agent.Without(os.Environ(), "TMUX", "TMUX_PANE")
		tmux.Pin()
	}
	toServer, inErr := server.StdinPipe()
	fromServer, outErr := server.StdoutPipe()
	server.Stderr, server.Cancel, server.WaitDelay = o.Stderr, toServer.Close, exitTime
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return fmt.Errorf("start Codex's app-server: %w", err)
	}

	var writers sync.WaitGroup
	defer writers.Wait()
	queue := func(w io.Writer) chan<- []byte {
		lines := make(chan []byte, backlog)
		writers.Go(func() { drain(ctx, lines, func(line []byte) { _, _ = w.Write(append(line, '\n')) }) }) // its reader's end is noticed elsewhere
		return lines
	}
	r := newRouter(queue(toServer), queue(o.Stdout), func() { o.closePlan(ctx) })
	web := &http.Server{Handler: http.HandlerFunc(r.seat), ReadHeaderTimeout: time.Minute}
	defer web.Close()
	go func() { _ = web.Serve(&guarded{UnixListener: listener, terminal: o.Terminal, onlyFirst: o.Sandboxed}) }() // until it is closed
	go r.read(o.Stdin, r.fromDriver)
	go func() {
		for tick := time.Tick(lookEvery); o.Terminal.Running() && ctx.Err() == nil; {
			r.locked(func() { r.showOverdue(time.Now()) })
			<-tick
		}
		stop()
	}()
	read := make(chan struct{})
	go func() {
		defer close(read)
		if r.read(fromServer, r.fromServer) {
			fmt.Fprintf(o.Stderr, "reins: the app-server of Codex printed a line of over %d MiB, and is ended\n", maxLineBytes>>20)
			_ = server.Process.Kill() // it may have gone by itself
		}
	}()
	select {
	case <-read:
	case <-ctx.Done():
	}
	_ = server.Wait() // its state says how
	asked := ctx.Err() != nil
	stop()
	if asked {
		return nil
	}
	return fmt.Errorf("the app-server of Codex has exited: %v", server.ProcessState)
}

// closePlan presses the only key that a bridge ever does: the terminal keeps this dialog up
// whatever the server says. Escape answers nothing, and tmux sends it only if the dialog is there.
func (o Options) closePlan(ctx context.Context) {
	if o.Pane.ID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, exitTime)
	defer cancel()
	if c, err := o.Pane.Capture(ctx); err == nil && !c.Synchronized && typist.InFront(o.Terminal, c.PID) {
		_ = o.Pane.KeysAt(ctx, []string{"  Implement this plan?", "  enter select · esc back"}, tmux.Escape) // else its person closes it
	}
}

// drain writes lines until ctx has ended and none waits.
func drain(ctx context.Context, lines <-chan []byte, write func([]byte)) {
	for ctx.Err() == nil || len(lines) > 0 {
		select {
		case line := <-lines:
			write(line)
		case <-ctx.Done():
		}
	}
}

// maxLineBytes holds a long conversation, which the server sends in one line on a resume.
const maxLineBytes = 256 << 20

// read returns at the end of from, and reports whether that came early, for a line that is too long.
func (r *router) read(from io.Reader, take func([]byte)) (tooLong bool) {
	limited := &io.LimitedReader{R: from}
	for in := bufio.NewReader(limited); ; {
		limited.N = maxLineBytes
		line, err := in.ReadBytes('\n')
		if err != nil {
			return limited.N == 0
		}
		r.locked(func() { take(line[:len(line)-1]) })
	}
}

// seat serves one connection of the terminal, which makes a new one after its list of conversations.
func (r *router) seat(w http.ResponseWriter, request *http.Request) {
	conn, err := websocket.Accept(w, request, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(maxLineBytes)
	ctx, left := context.WithCancel(request.Context())
	desk := make(chan []byte, backlog)
	var writer sync.WaitGroup
	writer.Go(func() {
		drain(ctx, desk, func(line []byte) { _ = conn.Write(ctx, websocket.MessageText, line) }) // the read fails too
	})
	defer writer.Wait()
	defer left()
	r.locked(func() { r.desk = desk })
	defer r.locked(func() {
		if r.desk == desk {
			r.desk = nil
		}
	})
	for {
		_, line, err := conn.Read(ctx)
		if err != nil {
			return
		}
		r.locked(func() { r.fromDesk(line) })
	}
}

// guarded keeps out the agent's commands, which descend from the server: a client can answer asks, and run anything.
type guarded struct {
	*net.UnixListener
	terminal proc.ID

	// onlyFirst also keeps out what the terminal runs on the agent's files, such as git or an editor.
	onlyFirst bool
	first     proc.ID
}

func (g *guarded) Accept() (net.Conn, error) {
	for {
		conn, err := g.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if peer, err := proc.Peer(conn); err == nil && g.admits(peer) {
			return conn, nil
		}
		_ = conn.Close()
	}
}

func (g *guarded) admits(peer proc.Process) bool {
	if g.onlyFirst && g.first.PID != 0 {
		return peer.ID == g.first
	}
	for p, err := peer, error(nil); err == nil; p, err = proc.Find(p.Parent) {
		if p.ID == g.terminal {
			g.first = peer.ID
			return true
		}
	}
	return false
}
