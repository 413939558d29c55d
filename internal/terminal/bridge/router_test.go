package bridge

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/testkit"
)

// Which side is first cannot be chosen with the real terminal.
func TestRouter_OneAnswerAndWhoseItWas(t *testing.T) {
	const (
		asked    = `{"id":0,"method":"item/commandExecution/requestApproval","params":{"threadId":"T"}}`
		show     = `{"method":"reins/show","params":{"requestId":0}}`
		why      = `{"id":7,"method":"turn/steer","params":{"explains":0}}`
		no       = `{"id":0,"result":{"decision":"decline"}}`
		yes      = `{"id":0,"result":{"decision":"accept"}}`
		escape   = `{"id":"desk-1","method":"turn/interrupt","params":{"threadId":"T"}}`
		resolved = `{"method":"serverRequest/resolved","params":{"requestId":0}}`
	)
	for name, c := range map[string]struct {
		lines, server []string
		by            string
		shown, warned bool
	}{
		"the gate decides":       {lines: []string{why, no}, server: []string{why, no}, by: "reins"},
		"the host is away":       {lines: []string{"wait", yes}, server: []string{yes}, by: "desk", shown: true},
		"the desk is first":      {lines: []string{show, yes, why, no}, server: []string{yes}, by: "desk", shown: true},
		"a reason holds its ask": {lines: []string{show, why, yes, no}, server: []string{why, no}, by: "reins", shown: true, warned: true},
		"Escape is first":        {lines: []string{show, escape, no}, server: []string{escape}, by: "desk", shown: true},
		"nobody answers":         {},
	} {
		t.Run(name, func(t *testing.T) {
			server, driver, desk := make(chan []byte, 9), make(chan []byte, 9), make(chan []byte, 9)
			r := newRouter(server, driver, nil)
			r.desk = desk
			r.fromServer([]byte(asked))
			r.showOverdue(time.Now())
			for _, line := range c.lines {
				switch line {
				case "wait":
					r.showOverdue(time.Now().Add(2 * gateTime))
				case yes, escape:
					r.fromDesk([]byte(line))
				default:
					r.fromDriver([]byte(line))
				}
			}
			r.fromServer([]byte(resolved))
			all := func(lines chan []byte) (got []string) {
				for len(lines) > 0 {
					got = append(got, string(<-lines))
				}
				return got
			}
			seen := strings.Join(all(desk), "")
			got := []any{all(server), strings.Contains(strings.Join(all(driver), ""), `"by":"`+c.by+`"`), strings.Contains(seen, asked), strings.Contains(seen, "too late")}
			if diff := cmp.Diff([]any{c.server, true, c.shown, c.warned}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRead_GivesUpOnALineWithNoEnd(t *testing.T) {
	testkit.FullOnly(t)
	var lines []string
	from := io.MultiReader(strings.NewReader("first\n"), strings.NewReader(strings.Repeat("x", maxLineBytes+64<<10)))
	tooLong := new(router).read(from, func(line []byte) { lines = append(lines, string(line)) })
	testkit.Same(t, "what was read", []any{lines, tooLong}, []any{[]string{"first"}, true})
}
