package control

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestHook_AsksAboutACallThatIsTooDeepToRead(t *testing.T) {
	dir, _ := serve(t)
	var out bytes.Buffer
	event := `{"hook_event_name":"PreToolUse","tool_input":{"a":` + testkit.Arrays(10_001) + `}}`
	Main([]string{"--home", string(dir), "--started", "1"}, strings.NewReader(event), &out, io.Discard)
	testkit.Same(t, "the reply", out.String(), askAtDesk)
}
