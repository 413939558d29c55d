package rig

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/reins/reins/internal/testkit"
)

// Disk is a small file system that holds a machine's reins home.
type Disk struct {
	m      *Machine
	filler string
}

// SmallDisk moves the reins home, which must not exist yet, to a tmpfs. That is in a mount namespace of its
// own, which every reins of the machine enters. Where there can be none, as on macOS, the test is skipped.
func (m *Machine) SmallDisk() *Disk {
	m.T.Helper()
	mount, real := filepath.Join(m.Home, "disk"), built(m.T, "reins")
	testkit.Check(m.T, os.Mkdir(mount, 0o700))
	binary, err := os.Stat(real) // the host keeps a copy
	testkit.Check(m.T, err)
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c",
		`mount -t tmpfs -o size="$2" reins "$1" && echo mounted && read -r _`, "sh", mount, fmt.Sprint(binary.Size()+96<<20))
	holder.Env = []string{"PATH=/usr/bin:/bin"}
	release, err := holder.StdinPipe()
	testkit.Check(m.T, err)
	said, err := holder.StdoutPipe()
	testkit.Check(m.T, err)
	holder.Stderr = holder.Stdout
	if err := holder.Start(); err != nil {
		m.T.Skipf("no file system can be mounted here: %v", err)
	}
	m.T.Cleanup(func() {
		m.Reins("down") // while it can still enter
		m.Link("reins", real)
		_, _ = release.Close(), holder.Wait()
	})
	if line, _ := bufio.NewReader(said).ReadString('\n'); line != "mounted\n" {
		m.T.Skipf("no file system can be mounted here: %s", line)
	}
	pid := itoa(holder.Process.Pid)
	m.WriteFile("bin/reins", "#!/bin/sh\nexec nsenter --target "+pid+` --user --mount --preserve-credentials --wd="$PWD" '`+real+`' "$@"`+"\n")
	m.Env = append(m.Env, "REINS_HOME="+mount)
	outside := filepath.Join("/proc", pid, "root", mount) // how the test itself gets there
	testkit.Check(m.T, os.Symlink(outside, filepath.Join(m.Home, ".reins")))
	return &Disk{m: m, filler: filepath.Join(outside, "filler")}
}

// Fill takes all the room.
func (d *Disk) Fill() {
	d.m.T.Helper()
	f, err := os.OpenFile(d.filler, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.Check(d.m.T, err)
	defer f.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = f.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.m.T.Fatal(err)
	}
}

// Free gives back what Fill took.
func (d *Disk) Free() {
	d.m.T.Helper()
	testkit.Check(d.m.T, os.Remove(d.filler))
}
