package gate_test

import (
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/reins/reins/internal/gate"
)

// nestings are the ways in which a line can go deep: a start, what is repeated, the innermost part, and what closes each level.
var nestings = [][4]string{
	{"echo $((", "(", "1", ")"},
	{"echo $((", "-", "1", ""},
	{"echo $((", "a=", "1", ""},
	{"echo $((", "1+", "1", ""},
	{"echo $((", "1?1:", "1", ""},
	{"echo $((", "2**", "1", ""},
	{"echo ", "$((", "1", "))"},
	{"echo ", "$(", "a", ")"},
	{"echo ", "<(", "a", ")"},
	{"echo ", `"$(`, "a", `)"`},
	{"echo ", "${a:-", "a", "}"},
	{"echo ", "${a[", "1", "]}"},
	{"echo ", "$[", "1", "]"},
	{"", "( ", "a", ")"},
	{"", "{ ", "a", ";}"},
	{"", "if ", "a", ";then a;fi"},
	{"if a;then a;", "elif a;then a;", "fi", ""},
	{"", "while ", "a", ";do a;done"},
	{"", "case a in a)", "a", ";;esac"},
	{"", "f()", "{ a;}", ""},
	{"", "time ", "a", ""},
	{"", "coproc ", "a", ""},
	{"", "a|", "a", ""},
	{"[[ ", "! ", "a ]]", ""},
	{"[[ ", "( ", "a", " )"},
	{"[[ ", "a&&", "a ]]", ""},
	{"tmux new '", "( ", "a", ")"},
	{"eval '", "$(", "a", ")"},
}

func nested(n [4]string, levels int) string {
	line := n[0] + strings.Repeat(n[1], levels) + n[2] + strings.Repeat(n[3], levels)
	switch {
	case strings.HasSuffix(n[0], "(("):
		return line + "))"
	case strings.HasSuffix(n[0], "'"):
		return line + "'"
	case n[0] == "[[ " && n[3] != "":
		return line + " ]]"
	}
	return line
}

func TestAnyNestingAsksInBoundedMemory(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(16 << 20)) // past which the test's process dies
	for _, n := range nestings {
		levels := (gate.MaxCommandBytes - 50) / len(n[1]+n[3])
		for _, line := range []string{nested(n, levels), nested(n, levels/8), n[0] + strings.Repeat(n[1], levels)} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			v := judgeLine(line)
			runtime.ReadMemStats(&after)
			if used := (after.TotalAlloc - before.TotalAlloc) >> 20; v.Action != gate.Ask || v.Rule != gate.RuleUnclear || used > 100 {
				t.Errorf("%.40q…, %d bytes: got %+v, with %d MiB allocated", line, len(line), v, used)
			}
		}
	}
}

func TestALongChainIsStillJudged(t *testing.T) {
	if v := judgeLine(strings.Repeat("true && ", 400) + "reins approve a"); v.Action != gate.Deny {
		t.Errorf("got %+v", v)
	}
}

func FuzzNesting(f *testing.F) {
	for _, n := range nestings {
		f.Add(n[0], n[1], n[2], n[3], uint16(3000))
	}
	f.Add("x=a; echo ${x#", "@(", "a", ")", uint16(20000))
	f.Fuzz(func(t *testing.T, start, opens, inner, closes string, levels uint16) {
		defer debug.SetMaxStack(debug.SetMaxStack(64 << 20))
		line := nested([4]string{start, opens, inner, closes}, min(int(levels), gate.MaxCommandBytes/(1+len(opens+closes))))
		if v := judgeLine("reins approve a\n" + line); v.Action != gate.Deny && v.Action != gate.Ask {
			t.Errorf("got %+v", v)
		}
	})
}
