package proxy

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// awaitHangUp blocks until p has stopped sending for good, or its read deadline has passed. What it has sent stays unread.
func (p *peer) awaitHangUp() bool {
	conn, ok := p.conn.(syscall.Conn)
	if !ok {
		return p.peekForHangUp()
	}
	raw, err := conn.SyscallConn()
	return err == nil && raw.Read(func(fd uintptr) bool { return ready(int(fd), unix.POLLRDHUP, 0) }) == nil
}

// ready waits so many milliseconds for an event on a socket, or for its failure.
func ready(fd int, event int16, milliseconds int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: event}}, milliseconds)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}
