// Package pty runs a sandbox on a terminal of its own, and relays between that and the person's.
//
// A process that holds a terminal can read its keys, even while a shell is in front. So nothing in a sandbox gets the real one.
package pty

import "os/exec"

// Job is a command that is to have a terminal.
type Job struct {
	// Cmd gets this process's standard files, but for those that are terminals. It is killed if this process is.
	Cmd *exec.Cmd
	// Agent returns the pid of the process below it that Ctrl-Z suspends, or 0.
	Agent func() int
}
