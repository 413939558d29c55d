//go:build linux

package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

func TestAClientThatLeavesEndsTheWaitForAVerdict(t *testing.T) {
	w, waits := newWorld(t, echo), make(chan context.Context)
	w.Judge = func(ctx context.Context, _ gate.Call) (bool, string) {
		waits <- ctx
		<-ctx.Done()
		return false, ""
	}
	w.send(connectTo("other.example:1") + "early")
	staying := <-waits
	var leaving []context.Context
	for _, request := range []string{
		connectTo("public.example:1") + "early",
		"POST http://public.example/ HTTP/1.1\r\nContent-Length: 20000\r\n\r\n" + bulk[:20000],
	} {
		c := w.send(request)
		leaving = append(leaving, <-waits)
		testkit.Check(t, c.Close())
	}
	testkit.Eventually(t, "the waits to end", func() bool { return leaving[0].Err() != nil && leaving[1].Err() != nil })
	testkit.Check(t, staying.Err())
}

func TestAPortWithNoListenerFailsWithNoVerdict(t *testing.T) {
	w := newWorld(t, echo)
	nobody := strings.Replace(w.server, "127.0.0.1", "127.0.0.2", 1)
	w.send(connectTo(nobody)).expect("HTTP/1.1 502 reins sandbox: Connection refused")
	if got, err := io.ReadAll(w.send("GET http://" + nobody + "/ HTTP/1.1\r\n\r\n")); len(got) > 0 || !errors.Is(err, unix.ECONNRESET) {
		t.Errorf("got %q, %v; want a reset", got, err)
	}
	testkit.Same(t, "what the proxy did", w.history(), "")
}

const (
	inSandbox  = "REINS_TEST_IN_SANDBOX"
	insidePort = 8000
)

// sandboxMain hands its loopback to the test, and serves on it. At each byte from the test it floods the handed listener.
func sandboxMain() {
	control := testkit.Must(net.FileConn(os.NewFile(3, "control"))).(*net.UnixConn)
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		if l, err := net.Listen("tcp", fmt.Sprint(host, ":", insidePort)); err == nil {
			go accept(l, nil, func(_ context.Context, client *peer) {
				_ = client.write("inside ")
				echo(client.conn)
			})
		}
	}
	files := testkit.Must(OpenLoopback())
	var fds []int
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	listener := localAddress(fds[0])
	_, _, _ = control.WriteMsgUnix([]byte{0}, unix.UnixRights(fds...), nil)
	for _, f := range files {
		_ = f.Close()
	}
	for b := []byte{0}; ; {
		if _, err := control.Read(b); err != nil {
			os.Exit(0)
		}
		for i := range 60 { // more than its backlog. A third stay, a third close and a third reset.
			fd := testkit.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|socketFlags, 0))
			_ = unix.Connect(fd, socketAddress(listener))
			_, _ = unix.Write(fd, []byte("forged"))
			switch i % 3 {
			case 1:
				_ = unix.Close(fd)
			case 2:
				_ = disconnect(fd)
			}
		}
		_, _ = control.Write(b)
	}
}

func startSandbox(t *testing.T) (l *Loopback, flood func()) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		testkit.Missing(t, "bwrap")
	}
	pair := testkit.Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	control := testkit.Must(net.FileConn(ours)).(*net.UnixConn)
	cmd := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", testkit.Must(os.Executable()), "-test.run", "^"+t.Name()+"$")
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{inSandbox + "=1"}, []*os.File{theirs}, os.Stderr
	testkit.Check(t, errors.Join(cmd.Start(), ours.Close(), theirs.Close()))
	t.Cleanup(func() { testkit.Check(t, errors.Join(control.Close(), cmd.Wait())) })

	b, rights := []byte{0}, make([]byte, unix.CmsgSpace(4*4))
	_, n, _, _, err := control.ReadMsgUnix(b, rights)
	testkit.Check(t, err)
	var files []*os.File
	for _, fd := range testkit.Must(unix.ParseUnixRights(&testkit.Must(unix.ParseSocketControlMessage(rights[:n]))[0])) {
		files = append(files, os.NewFile(uintptr(fd), "handed"))
	}
	l = NewLoopback(files)
	t.Cleanup(func() { testkit.Check(t, l.Close()) })
	return l, func() {
		testkit.Must(control.Write(b))
		testkit.Must(control.Read(b))
	}
}

func TestLoopbackDialsIntoASandbox(t *testing.T) {
	if os.Getenv(inSandbox) != "" {
		sandboxMain()
	}
	l, flood := startSandbox(t)
	t.Logf("families: %d", len(l.sources))
	talk := func(to netip.AddrPort, text string) error {
		conn, err := l.Dial(t.Context(), to)
		if err != nil {
			return err
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(testkit.Patience))
		go func() {
			_, _ = io.WriteString(conn, text)
			_ = conn.(*net.TCPConn).CloseWrite()
		}()
		if got, err := io.ReadAll(conn); err != nil || string(got) != "inside "+text {
			return errors.Join(err, fmt.Errorf("got %.50q", got))
		}
		return nil
	}
	for round := range 4 {
		var dials sync.WaitGroup
		for i := range 100 {
			to := netip.AddrPortFrom(l.sources[i%len(l.sources)].at.Addr(), insidePort)
			dials.Go(func() {
				if err := talk(to, bulk[:1+i*i*i/2]); err != nil {
					t.Errorf("after %d floods, %v: %v", round, to, err)
				}
			})
		}
		flood()
		dials.Wait()
	}

	outside := netip.MustParseAddrPort(listen(t, echo))
	for _, to := range []netip.AddrPort{outside, l.sources[0].at} {
		if err := talk(to, "a"); !errors.Is(err, unix.ECONNREFUSED) {
			t.Errorf("%v: got %v, want it refused", to, err)
		}
	}
}
