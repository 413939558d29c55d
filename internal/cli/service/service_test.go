//go:build linux

package service

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

const awkward = "a \"b\" 'c' \\n %h $HOME ${X} ; <&> é\tz\nExecStart=x"

// scratch leaves on the PATH only a manager that records its calls, and fails those that match the file "fail".
func scratch(t *testing.T, system string) (m Manager, calls func() []string) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", dir)
	script := "#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"\nread -r fail <\"$HOME/fail\"\ncase \" $fail \" in *\" $1 \"* | *\" $2 \"*) echo no; exit 1; esac\n"
	for name, content := range map[string]string{"systemctl": script, "launchctl": script, "fail": ""} {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	m, err := For(system, home.Dir(filepath.Join(dir, ".reins")))
	testkit.Check(t, err)
	return m, func() []string {
		data, _ := os.ReadFile(filepath.Join(dir, "calls"))
		_ = os.Remove(filepath.Join(dir, "calls"))
		return strings.Split(strings.TrimSpace(string(data)), "\n")
	}
}

func TestLaunchd(t *testing.T) {
	m, calls := scratch(t, "darwin")
	s := Service{Role: "host", Command: []string{"/a b/reins", awkward}, Env: map[string]string{"PATH": awkward}, Log: "/log"}
	testkit.Check(t, m.Install(t.Context(), s))
	domain := "gui/" + strconv.Itoa(os.Getuid())
	if diff := cmp.Diff([]string{"bootout " + domain + "/reins", "bootstrap " + domain + " " + m.Path}, calls()); diff != "" {
		t.Error(diff)
	}
	var plist struct {
		Keys    []string `xml:"dict>key"`
		Command []string `xml:"dict>array>string"`
		Env     []string `xml:"dict>dict>string"`
	}
	data, err := os.ReadFile(m.Path)
	testkit.Check(t, err)
	testkit.Check(t, xml.Unmarshal(data, &plist))
	if !slices.Equal(plist.Command, s.Command) || !slices.Equal(plist.Env, []string{awkward}) || !slices.Contains(plist.Keys, "AbandonProcessGroup") {
		t.Errorf("it reads back as %q", plist)
	}

	testkit.Check(t, os.WriteFile(filepath.Join(m.userHome, "fail"), []byte("bootout print\n"), 0o600)) // as when it is not loaded
	for _, want := range []bool{true, false} {
		if was, err := m.Uninstall(t.Context()); err != nil || was != want {
			t.Errorf("uninstalling gives %v, %v", was, err)
		}
	}
}

func TestAFailedInstallLeavesNothing(t *testing.T) {
	m, _ := scratch(t, "linux")
	testkit.Check(t, os.WriteFile(filepath.Join(m.userHome, "fail"), []byte("restart\n"), 0o600))
	err := m.Install(t.Context(), Service{Role: "hub", Command: []string{"/reins"}})
	if _, left := os.Stat(m.Path); err == nil || !strings.Contains(err.Error(), "restart reins.service: exit status 1: no") || left == nil {
		t.Errorf("got %v, and the file gives %v", err, left)
	}
}

func TestAnothersFileIsLeftAlone(t *testing.T) {
	m, calls := scratch(t, "linux")
	testkit.Check(t, os.MkdirAll(filepath.Dir(m.Path), 0o700))
	testkit.Check(t, os.WriteFile(m.Path, []byte("mine"), 0o600))
	_, removing := m.Uninstall(t.Context())
	installing := m.Install(t.Context(), Service{Role: "hub", Command: []string{"/reins"}})
	if data, _ := os.ReadFile(m.Path); removing == nil || installing == nil || string(data) != "mine" || calls()[0] != "" {
		t.Errorf("got %v, %v and %q", removing, installing, data)
	}
}

// systemd 252 reads these lines as what went in, but for $$, which it resolves when it runs the command.
func TestUnitQuoting(t *testing.T) {
	unit := Service{Role: "hub", Command: []string{"/it's/reins", awkward}, Env: map[string]string{"V": awkward}}.unit()
	for _, line := range []string{
		`ExecStart="/bin/sh" "-c" "exec \"$$0\" \"$$@\"" "/it's/reins" "a \"b\" 'c' \\n %%h $$HOME $${X} ; <&> é\x09z\x0aExecStart=x"`,
		`Environment="V=a \"b\" 'c' \\n %%h $HOME ${X} ; <&> é\x09z\x0aExecStart=x"`,
		"KillMode=process",
	} {
		if !slices.Contains(strings.Split(unit, "\n"), line) {
			t.Errorf("%s is missing from:\n%s", line, unit)
		}
	}
}
