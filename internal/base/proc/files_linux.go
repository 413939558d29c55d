package proc

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

func descriptor(pid int, fd string) string { return "/proc/" + strconv.Itoa(pid) + "/fd/" + fd }

func stdio(pid int) Stdio {
	in, err := os.Readlink(descriptor(pid, "0"))
	out, _ := os.Readlink(descriptor(pid, "1")) // it may have closed that
	fed := strings.HasPrefix(in, "pipe:") || strings.HasPrefix(in, "socket:")
	return Stdio{Known: !os.IsPermission(err), Fed: fed, In: in, Out: out}
}

// outputPath leads to the very file, also in a sandbox or once it is removed. The link's mode says whether it is open for writing.
func outputPath(pid int) string {
	path := descriptor(pid, "1")
	if link, err := os.Lstat(path); err != nil || link.Mode()&0o200 == 0 {
		return ""
	}
	return path
}

func listeners(beside int, holders []ID) (found []Listener) {
	held := map[string]Listener{}
	for _, holder := range holders {
		entries, _ := os.ReadDir(descriptor(holder.PID, "")) // gone, or not ours to read
		for _, entry := range entries {
			name, _ := os.Readlink(descriptor(holder.PID, entry.Name())) // closed since
			if _, seen := held[name]; !seen && strings.HasPrefix(name, "socket:") {
				held[name] = Listener{Holder: holder, fd: entry.Name(), name: name}
			}
		}
	}
	if len(held) == 0 {
		return nil
	}
	bound, onPort := listening(beside), map[uint16]int{}
	for _, at := range bound {
		onPort[at.Port()]++
	}
	for name, at := range bound {
		if l, ours := held[name]; ours {
			l.Port, l.Reach = at.Port(), reach(at.Addr(), onPort[at.Port()] == 1)
			found = append(found, l)
		}
	}
	return found
}

// Fields of /proc/net/tcp.
const (
	tcpLocal = 1
	tcpState = 3
	tcpInode = 9

	stateListen = "0A"
)

// listening returns the address of each socket that listens in the network of a process, by the name of its file.
func listening(pid int) map[string]netip.AddrPort {
	bound := map[string]netip.AddrPort{}
	for _, family := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/net/" + family) // gone, or there is no IPv6
		for line := range strings.Lines(string(table)) {
			if f := strings.Fields(line); len(f) > tcpInode && f[tcpState] == stateListen {
				if at := parseSocketAddress(f[tcpLocal]); at.IsValid() {
					bound["socket:["+f[tcpInode]+"]"] = at
				}
			}
		}
	}
	return bound
}

// parseSocketAddress reads the kernel's form, in which each four bytes of the address are printed as one native number.
func parseSocketAddress(s string) netip.AddrPort {
	host, portText, _ := strings.Cut(s, ":")
	raw, _ := hex.DecodeString(host)               // the address is then not valid
	port, _ := strconv.ParseUint(portText, 16, 16) // nor does anything listen on port 0
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	addr, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(addr, uint16(port))
}

func (l Listener) open() bool {
	name, err := os.Readlink(descriptor(l.Holder.PID, l.fd))
	return err == nil && name == l.name
}
