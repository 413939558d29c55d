package claude

import (
	"slices"
	"strings"
	"testing"
)

func TestMentions(t *testing.T) {
	for _, prompt := range []string{
		"@.env", "see @.env.", `@".env#L1" too`, "@.env\u00a0too", "@.env\ufefftoo", "@.env\vtoo", "a@b！@.env", `a@"b @.env c"`, `@"# @"a @".env"`, "@.env@[a](b)",
	} {
		if paths, all := Mentions(prompt); !all || !slices.Contains(paths, ".env") {
			t.Errorf("%q has the paths %q", prompt, paths)
		}
	}
	for unit, want := range map[string]bool{"@a b c": true, "@a": false} {
		if _, all := Mentions(strings.Repeat(unit, 100_000)); all != want {
			t.Errorf("many times %q: all is %v", unit, all)
		}
	}
}
