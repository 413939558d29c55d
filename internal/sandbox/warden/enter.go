//go:build linux

package warden

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/sandbox/proxy"
)

// enter is the first process in a sandbox. It returns only if the agent could not take its place.
func enter(command []string) int {
	runtime.LockOSThread() // the restrictions are this thread's, which the agent takes over
	// A signal that is caught here is no longer ignored in the agent.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)

	var (
		plan  sandbox.Plan
		outs  outlets
		state report
	)
	err := readInnerPlan(&plan)
	if err == nil {
		err = cmp.Or(outs.open(plan.Open), confine(plan.Walls))
	}
	if state.Forwards = outs.forwards; err != nil {
		state.Error = err.Error()
	}
	if cmp.Or(send(state, outs.files), err) != nil {
		return failedCode
	}
	return become(command, append(os.Environ(), outs.variables...))
}

// restrictAndRun is [enter] for one command of the host's.
func restrictAndRun(command []string) int {
	runtime.LockOSThread()
	var plan sandbox.Plan
	err := readInnerPlan(&plan)
	if err == nil {
		err = confine(plan.Walls)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "reins: the sandbox could not be made:", err)
		return failedCode
	}
	return become(command, os.Environ())
}

func readInnerPlan(plan *sandbox.Plan) error {
	return sandbox.Dir(filepath.Dir(sandbox.InnerPlan)).Read(filepath.Base(sandbox.InnerPlan), plan)
}

func confine(walls sandbox.Walls) error {
	if err := restrict(walls); err != nil {
		return err
	}
	return prove(walls)
}

func become(command, env []string) int {
	path, err := exec.LookPath(command[0])
	if err == nil {
		err = syscall.Exec(path, command, env)
	}
	fmt.Fprintf(os.Stderr, "reins: run %s in the sandbox: %v\n", command[0], err)
	return 127
}

// outlets are the sockets that lead out of a sandbox. They are made inside, and the warden serves them from outside.
type outlets struct {
	files     []*os.File // in the order of a [report]
	forwards  []string
	variables []string // that send programs to the proxy
}

func (o *outlets) open(open []string) error {
	mounts, err := os.Open("/proc/self/mountinfo")
	if err != nil {
		return err
	}
	o.files = append(o.files, mounts)
	// A model on the machine's loopback is at the same address inside, as some clients use no proxy for loopback.
	var forwards []*os.File
	for _, hostport := range open {
		for _, address := range loopbackAddresses(hostport) {
			if f, _, err := listen(address); err == nil { // the machine may have no IPv6, and the proxy reaches it too
				forwards, o.forwards = append(forwards, f), append(o.forwards, hostport)
			}
		}
	}
	listener, address, err := listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	loopback, err := proxy.OpenLoopback()
	o.files = append(append(append(o.files, listener), forwards...), loopback...)
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		o.variables = append(o.variables, name+"=http://"+address)
	}
	return err
}

func loopbackAddresses(hostport string) []string {
	host, port, _ := net.SplitHostPort(hostport) // a pattern is none
	if host == "localhost" {
		return []string{net.JoinHostPort("127.0.0.1", port), net.JoinHostPort("::1", port)}
	} else if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() {
		return []string{hostport}
	}
	return nil
}

func listen(address string) (_ *os.File, bound string, err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	f, err := listener.(*net.TCPListener).File()
	return f, listener.Addr().String(), err
}
