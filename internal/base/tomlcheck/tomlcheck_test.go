package tomlcheck_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func numbered(format string, n int) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

func loadConfig(t *testing.T, source string) error {
	dir := home.Dir(t.TempDir())
	testkit.Check(t, os.WriteFile(dir.Path("config.toml"), []byte(source), 0o600))
	_, err := dir.LoadConfig()
	return err
}

func TestUnknownKeys_AreRefusedBeforeTheDecoderPaysForEach(t *testing.T) {
	for _, source := range []string{
		numbered("k%d = 1\n", 2000),
		numbered("[k%d]\n", 2000),
		numbered("[[rule]]\nday_usd = %d\n", 2000),
		"rule = [{" + numbered("k%d = 1, ", 2000) + "z = 1}]",
		strings.Repeat("a.", 2000) + "a = 1",
	} {
		_, policyErr := policy.Parse(source, policy.OfHost)
		for _, err := range []error{policyErr, loadConfig(t, source)} {
			if err == nil || !strings.Contains(err.Error(), "20 more at least") {
				t.Errorf("%.30q: got %.200v", source, err)
			}
		}
	}
}

func TestUnknownKeys_LetsManyKnownOnesPass(t *testing.T) {
	_, err := policy.Parse(numbered("[[Rule]]\nACTION = 'deny'\ntool = 'shell'\ncommand = 'c%d'\n", 100), policy.OfHost)
	testkit.Check(t, err)
	testkit.Check(t, loadConfig(t, numbered("[agents.a%d]\ncommand = ['x']\n", 100)))
}

func FuzzConfig(f *testing.F) {
	for _, nested := range append(testkit.Nested(), "['/a']") {
		f.Add("[host]\nroots = " + strings.ReplaceAll(nested, `"a":`, "a="))
	}
	f.Fuzz(func(t *testing.T, source string) {
		if err := loadConfig(t, source); err != nil && !strings.Contains(err.Error(), "config.toml") {
			t.Errorf("refused without naming the file: %.200v", err)
		}
	})
}
