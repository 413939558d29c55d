//go:build linux

package warden

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/sandbox"
)

// The inlet is how the host reaches a server in a sandbox. It is a socket in the sandbox's folder, which nothing inside can see.
// The host sends an address. The warden answers with a socket that is connected to that, or with why there is none,
// so no byte of a preview passes through the warden.
const (
	inletFile    = "inlet"
	inletNetwork = "unixpacket"
	inletBytes   = 512
	inletTime    = 10 * time.Second
)

type dialer func(context.Context, netip.AddrPort) (net.Conn, error)

// serveInlet serves until the process ends.
func serveInlet(ctx context.Context, dir sandbox.Dir, dial dialer) error {
	_ = os.Remove(dir.Path(inletFile)) // that of a warden whose agent hung at its start
	path, done, err := sockpath.Short(dir.Path(inletFile))
	if err != nil {
		return err
	}
	defer done()
	listener, err := net.ListenUnix(inletNetwork, &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	go func() {
		for ctx.Err() == nil {
			if host, err := listener.AcceptUnix(); err == nil {
				go answerInlet(ctx, host, dial)
			} else {
				time.Sleep(100 * time.Millisecond) // for want of descriptors
			}
		}
	}()
	return nil
}

func answerInlet(ctx context.Context, host *net.UnixConn, dial dialer) {
	defer host.Close()
	ctx, cancel := context.WithTimeout(ctx, inletTime)
	defer cancel()
	if err := passSocket(ctx, host, dial); err != nil {
		_, _ = io.WriteString(host, err.Error()) // the host may have gone
	}
}

func passSocket(ctx context.Context, host *net.UnixConn, dial dialer) error {
	request := make([]byte, inletBytes)
	n, err := host.Read(request)
	if err != nil {
		return err
	}
	to, err := netip.ParseAddrPort(string(request[:n]))
	if err != nil {
		return err
	}
	conn, err := dial(ctx, to)
	if err != nil {
		return err
	}
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) { _, _, sendErr = host.WriteMsgUnix([]byte("ok"), unix.UnixRights(int(fd)), nil) })
	return errors.Join(err, sendErr)
}

// Dial connects to a loopback address in the sandbox that has this folder.
func Dial(ctx context.Context, dir sandbox.Dir, to netip.AddrPort) (net.Conn, error) {
	path, done, err := sockpath.Short(dir.Path(inletFile))
	if err != nil {
		return nil, err
	}
	defer done()
	conn, err := new(net.Dialer).DialContext(ctx, inletNetwork, path)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := io.WriteString(conn, to.String()); err != nil {
		return nil, err
	}

	answer, control := make([]byte, inletBytes), make([]byte, unix.CmsgSpace(4))
	n, controlBytes, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(answer, control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlBytes])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(err, errors.New(string(answer[:n])))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fds[0]), "socket in a sandbox")
	defer socket.Close()
	return net.FileConn(socket)
}
