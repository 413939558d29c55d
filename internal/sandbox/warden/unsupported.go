//go:build !linux

package warden

import (
	"fmt"
	"os"

	"github.com/reins/reins/internal/sandbox"
)

// Main refuses, as only Linux has sandboxes.
func Main([]string) int {
	fmt.Fprintln(os.Stderr, "reins:", sandbox.Available())
	return 1
}
