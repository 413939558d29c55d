//go:build linux || darwin

package proc

import (
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// inBothWays runs a test with this system's own functions, and with those that ask lsof.
func inBothWays(t *testing.T, test func(*testing.T, func(int) Stdio, func([]ID) []Listener)) {
	t.Run("native", func(t *testing.T) {
		test(t, StdioOf, func(holders []ID) []Listener { return Listeners(os.Getpid(), holders) })
	})
	t.Run("lsof", func(t *testing.T) {
		if _, err := exec.LookPath("lsof"); err != nil {
			t.Skip("there is no lsof, which only macOS needs")
		}
		test(t, lsofStdio, lsofListeners)
	})
}

func sleeper(t *testing.T, prepare func(*exec.Cmd)) ID {
	cmd := exec.Command("sleep", "60")
	prepare(cmd)
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return must(Find(cmd.Process.Pid)).ID
}

func TestListeners_AreOnlyTheHoldersOwn(t *testing.T) {
	inBothWays(t, func(t *testing.T, _ func(int) Stdio, listeners func([]ID) []Listener) {
		ours, theirs := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
		defer ours.Close()
		file := must(theirs.(*net.TCPListener).File())
		holder := sleeper(t, func(cmd *exec.Cmd) { cmd.ExtraFiles = []*os.File{file} })
		_, _ = file.Close(), theirs.Close()

		found, want := listeners([]ID{holder}), theirs.Addr().(*net.TCPAddr).AddrPort()
		if len(found) != 1 || found[0].Port != want.Port() || !slices.Equal(found[0].Reach, []netip.Addr{loopback4}) {
			t.Fatalf("found %+v, want only %v", found, want)
		}
	})
}

func TestListener_IsOpenUntilItIsClosed(t *testing.T) {
	ln := must(net.Listen("tcp", "127.0.0.1:0"))
	found := Listeners(os.Getpid(), []ID{must(Find(os.Getpid())).ID})
	l := found[slices.IndexFunc(found, func(l Listener) bool { return int(l.Port) == ln.Addr().(*net.TCPAddr).Port })]
	before := l.Open()
	must(0, ln.Close())
	next := must(net.Listen("tcp", "127.0.0.1:0")) // which gets the same descriptor
	defer next.Close()
	if !before || l.Open() {
		t.Errorf("open before: %v, and after: %v", before, l.Open())
	}
}

func TestReach_NeverLeadsToAnotherSocket(t *testing.T) {
	every, loopback6 := netip.IPv6Unspecified(), netip.IPv6Loopback()
	if alone, shared := reach(every, true), reach(every, false); !slices.Equal(alone, []netip.Addr{loopback6, loopback4}) ||
		!slices.Equal(shared, []netip.Addr{loopback6}) {
		t.Errorf("alone on its port: %v, and beside another: %v", alone, shared)
	}
}

func TestStdio_TellsAServerOfAPipeFromACommand(t *testing.T) {
	inBothWays(t, func(t *testing.T, stdio func(int) Stdio, _ func([]ID) []Listener) {
		log := must(os.Create(filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "a log")))
		defer log.Close()
		must(log.WriteString("first\nsecond\n"))
		command := sleeper(t, func(cmd *exec.Cmd) { cmd.Stdout = log }).PID
		server := sleeper(t, func(cmd *exec.Cmd) { must(cmd.StdinPipe()); must(cmd.StdoutPipe()) }).PID

		if got := stdio(command); got != (Stdio{Known: true, In: os.DevNull, Out: log.Name()}) || !stdio(server).Fed {
			t.Errorf("a command has %+v, and a server %+v", got, stdio(server))
		}
		if tail, cut, ok := OutputTail(command, 7); string(tail) != "second\n" || !cut || !ok {
			t.Errorf("the tail is %q, %v, %v", tail, cut, ok)
		}
		if _, _, ok := OutputTail(server, 7); ok {
			t.Error("a pipe was read, which takes from its real reader")
		}
	})
}
