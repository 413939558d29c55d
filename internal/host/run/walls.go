package run

import (
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// The kernel tells only the program that it has stopped, so reins goes by what that prints.
var (
	stoppedWrite      = lazy.MustCompile(`(?im)^.*(: |\] |\()read-only file ?system.*$`)
	stoppedConnection = lazy.MustCompile(
		`(?im)^.*((: |\] |\()(network is unreachable|temporary failure in name resolution)|(connect ENETUNREACH|getaddrinfo EAI_AGAIN) ).*$`)
)

// wallsMet explains the first stopped write and the first stopped connection in a tool's output.
func wallsMet(output string) (messages []string) {
	if line := stoppedWrite().FindString(output); line != "" {
		messages = append(messages, "The sandbox stopped a write: "+text.Line(line, 300))
	}
	if line := stoppedConnection().FindString(output); line != "" {
		messages = append(messages, "The sandbox stopped a connection that did not use its HTTP proxy: "+text.Line(line, 300))
	}
	return messages
}
