// Package warden runs one sandbox.
//
// The warden is a process outside it that outlives the host. It starts bubblewrap, whose first process is reins again: that
// one proves the walls, opens the sandbox's listening sockets, hands them out, and becomes the agent. The warden then serves
// the proxy on those sockets and the door to the host, and ends the sandbox if one of its walls goes. If the warden dies,
// the kernel ends the sandbox. No failure leads to an agent that runs outside.
package warden

// The first arguments of `reins sandbox` inside one.
const (
	enterFlag = "--enter"
	// RestrictFlag runs a command in a sandbox that has no warden, and so no network.
	RestrictFlag = "--restrict"
)

// OneProcessor is a variable for a warden, and not for its agent. There is a warden for each sandbox, and this saves it memory.
const OneProcessor = "GOMAXPROCS=1"
