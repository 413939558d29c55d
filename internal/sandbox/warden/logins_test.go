//go:build linux

package warden

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/testkit"
)

func TestLogins_OnlyARenewalCrosses(t *testing.T) {
	dir := t.TempDir()
	real, copied := filepath.Join(dir, "real.json"), filepath.Join(dir, "copy.json")
	write := func(path, text string) { testkit.Check(t, os.WriteFile(path, []byte(text), 0o600)) }
	read := func(path string) string {
		return strings.Join(strings.Fields(string(testkit.Must(os.ReadFile(path)))), "")
	}
	login := func(a, b string) string { return `{"a":{"access":"` + a + `","key":"k"},"b":{"refresh":"` + b + `"}` }
	const others = `,"mcp":{"access":"other"}}`
	write(real, login("a1", "b1")+others)
	l := copyLogins([]sandbox.Login{{Path: real, Members: []string{"a", "b"}, Folder: dir, Name: "copy.json"}})
	both := func(what, want string) {
		t.Helper()
		l.sync()
		testkit.Same(t, what, []string{read(real), read(copied)}, []string{want + others, want + "}"})
	}
	both("at the start", login("a1", "b1"))
	write(copied, login("a2", "b1")+"}")
	both("renewed inside", login("a2", "b1"))
	write(real, login("a3", "b1")+others)
	write(copied, login("a2", "b2")+"}")
	both("renewed on both sides at once", login("a3", "b2"))
	write(real, `{"a":`)
	l.sync()
	write(real, login("a3", "b2")+others)
	both("after a write that was under way", login("a3", "b2"))

	for _, hostile := range []string{
		`{"a":{"access":"a3","key":"theirs","url":"x"},"b":{"refresh":""},"mcp":{"access":"theirs"}}`, login(`x\",\"plugin`, "b2") + "}", `{"a":{"access":[]}}`, "{}",
	} {
		write(copied, hostile)
		l.sync()
		testkit.Same(t, "the real file after "+hostile, read(real), login("a3", "b2")+others)
	}
	testkit.Check(t, os.Remove(copied))
	testkit.Check(t, syscall.Mkfifo(copied, 0o600))
	write(real, login("a4", "b2")+others)
	both("renewed outside, with a pipe in the copy's place", login("a4", "b2"))
}
