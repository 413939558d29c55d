package proc

import (
	"context"
	"net/netip"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// macOS tells of a process's files only through a C library, so lsof is asked there. It comes with the system.

const lsofTime = 5 * time.Second

// lsofFile is one open file.
type lsofFile struct {
	pid            int
	fd, kind, name string
}

func lsof(args ...string) (files []lsofFile) {
	ctx, cancel := context.WithTimeout(context.Background(), lsofTime)
	defer cancel()
	program, err := exec.LookPath("/usr/sbin/lsof") // a service's PATH may lack that folder
	if err != nil {
		program = "lsof"
	}
	out, _ := exec.CommandContext(ctx, program, append([]string{"-nPw", "-Fpftn"}, args...)...).Output() // it fails if it finds nothing
	var file lsofFile
	for line := range strings.Lines(string(out)) {
		switch value := strings.TrimSuffix(line[1:], "\n"); line[0] {
		case 'p':
			file.pid, _ = strconv.Atoi(value) // no process has the pid 0
		case 'f':
			file.fd = value
		case 't':
			file.kind = value
		case 'n':
			file.name = value
			files = append(files, file)
		}
	}
	return files
}

func lsofStdio(pid int) (s Stdio) {
	for _, f := range lsof("-a", "-p", strconv.Itoa(pid), "-d", "0,1") {
		s.Known = true
		if f.fd == "0" {
			s.In, s.Fed = f.name, slices.Contains([]string{"PIPE", "FIFO", "unix"}, f.kind)
		} else {
			s.Out = f.name
		}
	}
	return s
}

func lsofListeners(holders []ID) (found []Listener) {
	if len(holders) == 0 {
		return nil
	}
	all := lsof("-iTCP", "-sTCP:LISTEN")
	for _, f := range all {
		i := slices.IndexFunc(holders, func(id ID) bool { return id.PID == f.pid })
		at := f.address()
		if i < 0 || !at.IsValid() {
			continue
		}
		alone := !slices.ContainsFunc(all, func(other lsofFile) bool {
			return other.address().Port() == at.Port() && !slices.ContainsFunc(holders, func(id ID) bool { return id.PID == other.pid })
		})
		// There a socket on every address may share its port with another's on loopback, which would get the connection.
		if alone || !at.Addr().IsUnspecified() {
			found = append(found, Listener{Holder: holders[i], Port: at.Port(), Reach: reach(at.Addr(), alone), fd: f.fd, name: f.name})
		}
	}
	return found
}

func (f lsofFile) address() netip.AddrPort {
	every := map[string]string{"IPv4": "0.0.0.0", "IPv6": "[::]"}[f.kind]
	at, _ := netip.ParseAddrPort(strings.Replace(f.name, "*", every, 1)) // it is then not valid
	return at
}
