package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket belongs for life to the network namespace that it was made in, and one that is accepted to that of its
// listener. So a process outside that holds a listener and one spare socket of a sandbox can make any number more:
// it connects the spare to the listener, accepts, and then takes both back to the unconnected state.

const (
	socketFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC
	// acceptMilliseconds is how long the spare socket gets to arrive before it is sent again.
	acceptMilliseconds = 100
)

// OpenLoopback is called inside a sandbox. It returns a listener and a spare socket for IPv4, and two more if there is IPv6.
// They are for [NewLoopback] outside, and must not stay open inside. Call it after opening any listener that needs a certain port.
func OpenLoopback() ([]*os.File, error) {
	files, err := openPair(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		return nil, fmt.Errorf("listen on the sandbox's loopback: %w", err)
	}
	more, _ := openPair(unix.AF_INET6, &unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16()}) // there may be none
	return append(files, more...), nil
}

func openPair(family int, at unix.Sockaddr) ([]*os.File, error) {
	listener, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	spare, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, unix.Close(listener))
	}
	if err := cmp.Or(unix.Bind(listener, at), unix.Listen(listener, 16)); err != nil {
		return nil, errors.Join(err, unix.Close(listener), unix.Close(spare))
	}
	return []*os.File{os.NewFile(uintptr(listener), "loopback listener"), os.NewFile(uintptr(spare), "loopback socket")}, nil
}

// Loopback dials the loopback of a sandbox from outside it. It is safe for concurrent use.
type Loopback struct {
	mu      sync.Mutex
	files   []*os.File
	sources []socketSource
}

// socketSource makes the sandbox's sockets of one family.
type socketSource struct {
	listener, spare int
	at              netip.AddrPort // of the listener
}

// NewLoopback takes over the files from [OpenLoopback], in the same order.
func NewLoopback(files []*os.File) *Loopback {
	l := &Loopback{files: files}
	for i := 0; i+1 < len(files); i += 2 {
		s := socketSource{listener: int(files[i].Fd()), spare: int(files[i+1].Fd())}
		s.at = localAddress(s.listener)
		if s.at.IsValid() && unix.SetNonblock(s.listener, true) == nil && unix.SetNonblock(s.spare, true) == nil {
			l.sources = append(l.sources, s)
		}
	}
	return l
}

// Close closes those files. Connections that were made stay open.
func (l *Loopback) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.files {
		err = errors.Join(err, f.Close())
	}
	l.files, l.sources = nil, nil
	return err
}

// Dial connects to a loopback address in the sandbox.
func (l *Loopback) Dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	fd, err := l.socketFor(ctx, to)
	if err != nil {
		return nil, fmt.Errorf("dial %s in the sandbox: %w", to, err)
	}
	socket := os.NewFile(uintptr(fd), "loopback socket")
	defer socket.Close()
	if err := connect(ctx, socket, fd, to); err != nil {
		return nil, fmt.Errorf("dial %s in the sandbox: %w", to, cmp.Or(ctx.Err(), err))
	}
	return net.FileConn(socket)
}

func (l *Loopback) socketFor(ctx context.Context, to netip.AddrPort) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.sources, func(s socketSource) bool { return s.at.Addr().Is4() == to.Addr().Is4() })
	switch {
	case i < 0 || !to.Addr().IsLoopback():
		return -1, unix.ENETUNREACH
	case to == l.sources[i].at:
		return -1, unix.ECONNREFUSED
	}
	return l.sources[i].next(ctx)
}

// next returns a new, unconnected socket. If a process inside has connected to the listener, that connection's
// socket serves just as well: disconnecting it throws out that process, and all that it has sent.
func (s socketSource) next(ctx context.Context) (int, error) {
	for ctx.Err() == nil {
		if !ready(s.listener, unix.POLLIN, 0) {
			if err := unix.Connect(s.spare, socketAddress(s.at)); err != nil && !errors.Is(err, unix.EINPROGRESS) {
				return -1, errors.Join(err, disconnect(s.spare))
			}
			ready(s.listener, unix.POLLIN, acceptMilliseconds)
		}
		fd, _, err := unix.Accept4(s.listener, socketFlags)
		spareErr := disconnect(s.spare)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ECONNABORTED) || errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return -1, err
		}
		if err := cmp.Or(spareErr, disconnect(fd)); err != nil {
			return -1, errors.Join(err, unix.Close(fd))
		}
		return fd, nil
	}
	return -1, ctx.Err()
}

// connect waits until socket, whose descriptor is fd, is connected.
func connect(ctx context.Context, socket *os.File, fd int, to netip.AddrPort) error {
	if err := unix.Connect(fd, socketAddress(to)); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.SetWriteDeadline(interrupt) })()
	if err := raw.Write(func(uintptr) bool { return ready(fd, unix.POLLOUT, 0) }); err != nil {
		return err
	}
	switch errno, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR); {
	case err != nil:
		return err
	case errno != 0:
		return unix.Errno(errno)
	case localAddress(fd) == to: // it was given that very port for its own, and has met itself
		return unix.ECONNREFUSED
	}
	return nil
}

func socketAddress(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

// localAddress is not valid for anything but an IP socket.
func localAddress(fd int) netip.AddrPort {
	switch at, _ := unix.Getsockname(fd); at := at.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(at.Addr), uint16(at.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(at.Addr), uint16(at.Port))
	}
	return netip.AddrPort{}
}

// disconnect connects to AF_UNSPEC, for which package unix has no address. That resets a TCP socket's connection and leaves it as new.
func disconnect(fd int) error {
	none := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&none)), unsafe.Sizeof(none)); errno != 0 {
		return errno
	}
	return nil
}
