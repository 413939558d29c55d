// Package sandbox lays out what a sandboxed agent finds on its machine, and turns that into arguments for bubblewrap.
//
// The machine is read-only, less what is hidden. A [Layout] names the exceptions. Mounts cannot keep a new name out
// of a writable folder, so [Placeholders] stand in for the likely ones, and a [Survey] later finds any other.
// Package warden runs the result, and docs/sandbox.md says what it does not stop.
package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/reins/reins/internal/base/text"
)

// Command is the first argument of reins as a warden, and as the first process in a sandbox.
const Command = "sandbox"

// What reins puts in every sandbox.
const (
	InnerReins = "/run/reins/reins"     // this binary
	InnerPlan  = "/run/reins/plan.json" // the [Plan]
	InnerHome  = "/run/reins/door"      // stands in for reins' home, and has nothing but a socket of the warden's
	InnerFiles = "/run/reins/agent"     // the files that reins gives the agent
	InnerCache = "/run/reins/cache"
)

// isolation gives a sandbox its own users, processes and network. Root would keep its capabilities, and could undo the mounts.
var isolation = []string{"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"}

const probeTime = 10 * time.Second

// Available returns nil if this machine can make a sandbox, and else why not, with the remedy.
func Available() error {
	if runtime.GOOS != "linux" {
		return errors.New("the sandbox needs Linux; on this system, run the host in a Linux virtual machine")
	}
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return errors.New("the sandbox needs an x86-64 or 64-bit Arm machine")
	}
	bwrap, err := Bubblewrap()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	probe := exec.CommandContext(ctx, bwrap, slices.Concat(isolation,
		[]string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":"})...)
	probe.Env = []string{}
	if said, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("bubblewrap cannot make a sandbox here (%s); %s", cmp.Or(text.Line(string(said), 300), err.Error()), remedy(os.ReadFile))
	}
	return nil
}

// Bubblewrap returns the path of that program.
func Bubblewrap() (string, error) {
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errors.New("bubblewrap is not installed; install it, as with `sudo apt install bubblewrap`")
	}
	return path, nil
}

// remedy names the setting of the kernel that keeps bubblewrap from working.
func remedy(read func(string) ([]byte, error)) string {
	is := func(setting, value string) bool {
		data, _ := read("/proc/sys/" + setting) // most kernels lack one or another
		return string(bytes.TrimSpace(data)) == value
	}
	switch {
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor limits user namespaces, as on Ubuntu 24.04: give bwrap a profile with `userns`, as docs/sandbox.md shows"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "allow user namespaces with `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case is("user/max_user_namespaces", "0"):
		return "allow user namespaces with `sudo sysctl user.max_user_namespaces=10000`"
	}
	return "it needs user namespaces and a /proc of its own, which a container allows only if it is started so"
}
