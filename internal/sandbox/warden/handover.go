//go:build linux

package warden

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/base/proc"
)

// report is the one message from inside. Its files are the list of mounts, the proxy's listener, those of Forwards, and the loopback's.
type report struct {
	Error    string   `json:"error,omitempty"`
	Forwards []string `json:"forwards,omitempty"` // the addresses outside that have a listener at the same place inside
}

// inside is what the warden holds of its sandbox.
type inside struct {
	agent    proc.ID
	mounts   *os.File
	proxy    *os.File
	forwards []forward
	loopback []*os.File
}

type forward struct {
	to       string
	listener *os.File
}

const maxHandedFiles = 64

// send reports to the warden, and returns once that lets the agent start.
func send(r report, files []*os.File) error {
	message, _ := json.Marshal(r) // strings
	var fds []int
	for _, f := range files {
		fds = append(fds, int(f.Fd()))
	}
	if err := unix.Sendmsg(handoverFD, message, unix.UnixRights(fds...), nil, 0); err != nil {
		return err
	}
	socket := os.NewFile(handoverFD, "handover")
	defer socket.Close()
	_, err := socket.Read(make([]byte, 1))
	return err
}

func receive(socket int) (in inside, err error) {
	message, extra := make([]byte, 64<<10), make([]byte, unix.CmsgSpace(4*maxHandedFiles)+unix.CmsgSpace(unix.SizeofUcred))
	n, extraN, _, _, err := unix.Recvmsg(socket, message, extra, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return in, err
	} else if n == 0 {
		return in, errors.New("bubblewrap failed")
	}
	var r report
	if err := json.Unmarshal(message[:n], &r); err != nil {
		return in, err
	} else if r.Error != "" {
		return in, errors.New(r.Error)
	}
	pid, files := unpack(extra[:extraN])
	if len(files) < 2+len(r.Forwards) {
		return in, fmt.Errorf("only %d of its sockets came out", len(files))
	}
	in.mounts, in.proxy, in.loopback = files[0], files[1], files[2+len(r.Forwards):]
	for i, to := range r.Forwards {
		in.forwards = append(in.forwards, forward{to, files[2+i]})
	}
	agent, err := proc.Find(pid)
	in.agent = agent.ID
	return in, err
}

func unpack(extra []byte) (pid int, files []*os.File) {
	messages, _ := unix.ParseSocketControlMessage(extra) // the caller misses what it needs
	for _, m := range messages {
		if sender, err := unix.ParseUnixCredentials(&m); err == nil {
			pid = int(sender.Pid)
		}
		fds, _ := unix.ParseUnixRights(&m) // none in the other message
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "inside"))
		}
	}
	return pid, files
}

// release lets the first process inside become the agent.
func release(socket int) error {
	_, err := unix.Write(socket, []byte{1})
	return errors.Join(err, unix.Close(socket))
}
