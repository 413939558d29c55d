package repofile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reins/reins/internal/testkit"
)

func read(t *testing.T, content string) (Commands, string) {
	top := t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(top, Name), []byte(content), 0o600))
	commands, failure := Read(top)
	if failure != nil {
		return commands, failure.Message
	}
	return commands, ""
}

func TestRead_TakesAFileHoweverItWasSaved(t *testing.T) {
	const clean = "setup = '''\nnpm ci\nnpm run gén\n'''\ncheck = \"npm test\"\n"
	for name, content := range map[string]string{
		"clean":  clean,
		"CRLF":   strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":    "\ufeff" + clean,
		"UTF-16": testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		commands, why := read(t, content)
		testkit.Same(t, name, []any{commands, why}, []any{Commands{Setup: "npm ci\nnpm run gén", Check: "npm test"}, ""})
	}
}

func TestRead_NamesTheLineOfAMistake(t *testing.T) {
	for content, want := range map[string]string{
		"setup = 'a'\nchek = 'b'":                     `line 2: unknown key "chek"`,
		"\ncheck = npm test":                          "line 2",
		"check = ['npm', 'test']":                     "line 1: check must be one command in quotes",
		"check = 'a'\ncheck = 'b'":                    "line 2",
		"check\u00a0= 'a'":                            "no-break space",
		"check = 'npm\u00a0test'":                     "check has a no-break space",
		"[scripts]\nsetup = 'a'":                      `line 1: unknown key "scripts"`,
		"setup = '" + strings.Repeat("x", 5000) + "'": "at most 4096 bytes",
		strings.Repeat("#", maxBytes+1):               "at most 64 KiB",
	} {
		if _, why := read(t, content); !strings.Contains(why, want) {
			t.Errorf("%.30q: got %q, want %q", content, why, want)
		}
	}
}

func TestRead_FindsNothingInAPlaceholderAndFollowsNoLinkOut(t *testing.T) {
	top, outside := t.TempDir(), filepath.Join(t.TempDir(), "secret")
	testkit.Check(t, os.Mkdir(filepath.Join(top, Name), 0o700))
	commands, failure := Read(top)
	testkit.Same(t, "a placeholder", []any{commands, failure == nil}, []any{Commands{}, true})

	testkit.Check(t, os.Remove(filepath.Join(top, Name)))
	testkit.Check(t, os.WriteFile(outside, []byte("hunter2 = 1"), 0o600))
	testkit.Check(t, os.Symlink(outside, filepath.Join(top, Name)))
	_, failure = Read(top)
	testkit.Same(t, "refused, and quoted", []bool{failure != nil, strings.Contains(failure.Message, "hunter2")}, []bool{true, false})
}
