//go:build linux

package sandbox_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/testkit"
)

// tree makes a folder by a script, and returns it.
func tree(t *testing.T, script string) string {
	t.Helper()
	top := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	shell(t, top, script)
	return top
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

// inside runs a script in a layout with the real bubblewrap, and returns the words that it prints.
func inside(t *testing.T, l *sandbox.Layout, dir, script string) string {
	t.Helper()
	if err := sandbox.Available(); err != nil {
		testkit.Missing(t, "a bubblewrap that works")
	}
	mounts, err := l.Mounts(t.TempDir())
	testkit.Check(t, err)
	cmd := exec.Command("bwrap", append(mounts.Args, "--chdir", dir, "sh", "-c", "exec 2>/dev/null; "+script+"; true")...)
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func TestLayout_TheRuleForTheLongestPathHolds(t *testing.T) {
	for name, c := range map[string]struct {
		lay          func(l *sandbox.Layout, in func(string) string)
		script, want string
	}{
		"a hidden file is absent, and its neighbours are read-only": {
			func(l *sandbox.Layout, in func(string) string) { l.Hide(in("a/secret")) },
			"ls a; cat a/open; echo x >a/open || echo kept; touch a/new || echo none", "deep open open kept none",
		},
		"a link to it leads nowhere": {
			func(l *sandbox.Layout, in func(string) string) { l.Hide(in("to-secret")) },
			"cat to-secret a/secret || echo hidden", "hidden",
		},
		"showing does not reach into what is hidden, and revealing does": {
			func(l *sandbox.Layout, in func(string) string) {
				l.Show(in("a/secret"))
				l.Reveal(in("a/deep"))
				l.Hide(in("a"))
			},
			"ls a; cat a/deep/file", "deep file",
		},
		"a writable folder in a hidden one": {
			func(l *sandbox.Layout, in func(string) string) { l.Hide(in("a")); l.Write(in("a/deep")) },
			"touch a/deep/new && ls a a/deep", "a: deep a/deep: file new",
		},
		"a mask in a writable folder is empty, and cannot be moved away": {
			func(l *sandbox.Layout, in func(string) string) { l.Write(in("a")); l.Hide(in("a/deep/file")) },
			"wc -c <a/deep/file; rm a/deep/file || echo stays; mv a/deep a/other || echo pinned; touch a/deep/new && echo writable",
			"0 stays pinned writable",
		},
		"what is protected is still readable where it is revealed": {
			func(l *sandbox.Layout, in func(string) string) {
				l.Scratch(in("a"))
				l.Reveal(in("a/open"))
				l.Protect(in("a/open"))
			},
			"ls a; cat a/open", "open open",
		},
		"protecting a link reveals nothing": {
			func(l *sandbox.Layout, in func(string) string) { l.Scratch(in("a")); l.Protect(in("to-secret")) },
			"cat to-secret || echo hidden", "hidden",
		},
		"a link in the place of an absent folder": {
			func(l *sandbox.Layout, in func(string) string) { l.Link(in("no/such/cache"), in("a")) },
			"cat no/such/cache/open", "open",
		},
		"a link gives way to what must be seen below it": {
			func(l *sandbox.Layout, in func(string) string) { l.Link(in("a"), "/nowhere"); l.Show(in("a/deep")) },
			"touch a/new; ls a", "deep new",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := tree(t, "mkdir -p a/deep; echo open >a/open; echo secret >a/secret; echo file >a/deep/file; ln -s a/secret to-secret")
			l := new(sandbox.Layout)
			c.lay(l, func(name string) string { return filepath.Join(top, name) })
			testkit.Same(t, "what it prints", inside(t, l, top, c.script), c.want)
		})
	}
}

func TestLayout_AProgramOnThePathKeepsItsFilesInAPrivateFolder(t *testing.T) {
	top := tree(t, `mkdir -p tmp/bin tmp/x/node_modules/tool tmp/work/bin; echo secret >tmp/secret; echo data >tmp/x/node_modules/data
		printf '#!/bin/sh\ncat $(dirname $(readlink -f $0))/../data' >tmp/x/node_modules/tool/run; cp tmp/x/node_modules/tool/run tmp/script
		chmod +x tmp/x/node_modules/tool/run tmp/script
		ln -s ../x/node_modules/tool/run tmp/bin/tool; ln -s ../secret tmp/bin/no-program; ln -s ../../script tmp/work/bin/planted`)
	l := new(sandbox.Layout)
	l.Scratch(top + "/tmp")
	l.ShowPath(top+"/tmp/bin:"+top+"/tmp/work/bin", func(dir string) bool { return strings.Contains(dir, "/work/") })
	testkit.Same(t, "what it prints", inside(t, l, top, "tmp/bin/tool; ls tmp"), "data bin x")
}

// This is all that a kernel without Landlock's rule for sockets has.
func TestLayout_ASocketThatListensIsLeftOut(t *testing.T) {
	top := testkit.Must(os.MkdirTemp("/tmp", "s"))
	t.Cleanup(func() { _ = os.RemoveAll(top) })
	shell(t, top, "mkdir shown work")
	for _, name := range []string{"shown/a b.sock", "work/s.sock"} {
		defer testkit.Must(net.Listen("unix", filepath.Join(top, name))).Close()
	}
	l := new(sandbox.Layout)
	l.Write(top + "/work")
	l.HideSockets()
	testkit.Same(t, "the sockets inside", inside(t, l, top, "test -S 'shown/a b.sock' || test -S work/s.sock || echo none"), "none")
	for _, path := range testkit.Must(l.Mounts(t.TempDir())).Walls.Held {
		if strings.HasSuffix(path, ".sock") {
			t.Errorf("the sandbox would end when %s is closed", path)
		}
	}
}

func TestLayout_TooManyMountsAreRefused(t *testing.T) {
	top := tree(t, "seq 3100 | xargs touch")
	l := new(sandbox.Layout)
	l.Hide(top + "/1")
	if _, err := l.Mounts(t.TempDir()); err == nil || !strings.Contains(err.Error(), "mounts") {
		t.Errorf("got %v", err)
	}
}

func TestNPMRegistries_LeaveOutEveryLogin(t *testing.T) {
	path := filepath.Join(t.TempDir(), "npmrc")
	testkit.Check(t, os.WriteFile(path, []byte("\ufeffregistry = https://a.example/npm/\r\n@shop:registry=https://b.example\n"+
		"//a.example/:_authToken=x\n@x:registry=https://u:p@c.example\n@y:registry=https://d.example/?key=x\n; registry=https://e.example\n"), 0o600))
	testkit.Same(t, "the lines", strings.Fields(string(sandbox.NPMRegistries(path))),
		[]string{"registry", "=", "https://a.example/npm/", "@shop:registry=https://b.example"})
}
