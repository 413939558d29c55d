package codex

import (
	"fmt"
	"strings"
	"testing"
)

func TestAllowedPrefixes(t *testing.T) {
	for source, want := range map[string]string{
		``: `[]`,
		`prefix_rule(pattern=["git", "status"], decision="allow")`: `[[git status]]`,
		`prefix_rule(['a "b"', ["c", "d",],])`:                     `[[a "b" c] [a "b" d]]`,
		`# prefix_rule(pattern=["no"])
prefix_rule(
    pattern = ["rm"],  # careful
    justification = "prefix_rule(x), or )",
    match = [["rm", "a"], "rm b"],
    decision = "forbidden",
)
prefix_rule(["cp"], "prompt")
network_rule(host="x", decision="allow")
prefix_rule(pattern=["bash", "-lc", "echo \"a\"\n"], not_match=[])`: "[[bash -lc echo \"a\"\n]]",
		`prefix_rule(pattern=[p])`:                                         `unknown`,
		`prefix_rule(pattern=["a"] + more)`:                                `unknown`,
		`prefix_rule(pattern=["a"], decision=d)`:                           `unknown`,
		`prefix_rule(pattern=["a"], decision="prompt" if x else "allow")`:  `unknown`,
		`rule = prefix_rule`:                                               `unknown`,
		`prefix_rule(pattern=["a"`:                                         `unknown`,
		`prefix_rule(pattern=[` + strings.Repeat(`["a", "b"],`, 40) + `])`: `unknown`,
	} {
		prefixes, ok := allowedPrefixes(source)
		if got := map[bool]string{true: fmt.Sprint(prefixes), false: "unknown"}[ok]; got != want {
			t.Errorf("%s\ngives %s, want %s", source, got, want)
		}
	}
}
