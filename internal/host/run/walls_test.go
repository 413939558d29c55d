package run

import (
	"strings"
	"testing"
)

func TestWallsMet_KnowsProgramsErrorsAndNotProse(t *testing.T) {
	for output, want := range map[string]string{
		"ok\ntouch: cannot touch '/etc/x': Read-only file system\n":                       "a write: touch",
		"OSError: [Errno 30] Read-only file system: '/x'":                                 "a write",
		"EROFS: read-only file system, open '/x'":                                         "a write",
		"ssh: Could not resolve hostname a.example: Temporary failure in name resolution": "a connection",
		"dial tcp 192.0.2.1:5432: connect: network is unreachable":                        "a connection",
		"Error: getaddrinfo EAI_AGAIN a.example":                                          "a connection",
		"It handles a read-only file system, and when the network is unreachable.":        "",
		`if (error.code === "EAI_AGAIN") retry()`:                                         "",
	} {
		if got := strings.Join(wallsMet(output), ""); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}
