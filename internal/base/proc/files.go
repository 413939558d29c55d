package proc

import (
	"io"
	"net/netip"
	"os"
	"syscall"
)

// Stdio says where a process reads and writes.
type Stdio struct {
	// Known is false if we may not inspect the process.
	Known bool
	// Fed says that its stdin is a pipe or a socket, so that another process talks to it.
	Fed bool
	// In and Out are a path, or else a name that the two ends of a pipe share on Linux.
	In, Out string
}

// StdioOf returns that of a process.
func StdioOf(pid int) Stdio { return stdio(pid) }

// OutputTail returns up to limit of the last bytes of the file that a process has as its stdout.
// It reports false if that is no regular file.
func OutputTail(pid int, limit int64) (tail []byte, cut, ok bool) {
	path := outputPath(pid)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, false, false
	}
	// The process may have put a pipe or a terminal there since.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, false, false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, false, false
	}
	from := max(0, info.Size()-limit)
	tail, err = io.ReadAll(io.NewSectionReader(f, from, limit))
	return tail, from > 0, err == nil
}

// Listener is a TCP socket on which a process listens.
type Listener struct {
	Holder ID
	Port   uint16
	// Reach has the addresses that lead to this socket and to no other, best first.
	Reach []netip.Addr

	fd, name string // of its file in the holder
}

// Listeners returns those of the holders that are in the same network as the process beside, which a sandbox's is not.
func Listeners(beside int, holders []ID) []Listener { return listeners(beside, holders) }

// Open reports whether the holder still has the socket. That is much cheaper than [Listeners] on Linux.
func (l Listener) Open() bool { return l.open() && l.Holder.Running() }

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// reach returns [Listener.Reach] for a socket that is bound to addr. Alone says that no other listens on its port.
func reach(addr netip.Addr, alone bool) []netip.Addr {
	switch addr = addr.Unmap(); {
	case !addr.IsUnspecified():
		return []netip.Addr{addr}
	case addr.Is4():
		return []netip.Addr{loopback4}
	case alone: // it most likely takes IPv4 too, and the machine may have no ::1
		return []netip.Addr{netip.IPv6Loopback(), loopback4}
	}
	return []netip.Addr{netip.IPv6Loopback()}
}
