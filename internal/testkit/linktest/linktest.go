// Package linktest holds a driver's output against what the link can carry.
package linktest

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

// Seed gives a fuzzer each line with each deeply nested value in place of NESTED.
func Seed(f *testing.F, lines ...string) {
	for _, line := range lines {
		for _, value := range append(testkit.Nested(), "0") {
			f.Add(strings.ReplaceAll(line, "NESTED", value))
		}
	}
}

// Carries fails the test unless a hub could read the reports.
func Carries(t *testing.T, reports []agent.Report) {
	t.Helper()
	frame, err := link.Encode("run", 1, &link.Output{Reports: reports})
	if err == nil {
		_, err = link.Decode(frame)
	}
	testkit.Check(t, err)
}
