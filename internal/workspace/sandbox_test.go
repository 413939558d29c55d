//go:build linux

package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

// confine gives each work tree a sandbox in which some of its files are masked.
func (s site) confine(masked ...string) Confine {
	needBubblewrap(s.t)
	return func(top string) (*Sandbox, error) {
		prefix := slices.Concat([]string{"env", "-i", "HOME=" + s.home, "PATH=" + os.Getenv("PATH"), "bwrap"}, s.walls(top),
			[]string{"--ro-bind", s.Repository, s.Repository, "--ro-bind", top, top})
		for _, name := range masked {
			if exists(filepath.Join(top, name)) {
				prefix = append(prefix, "--ro-bind", s.home+"/mask", filepath.Join(top, name))
			}
		}
		hides := func(path string) bool { return slices.Contains(masked, filepath.Base(path)) }
		return &Sandbox{prefix, hides, func() {}}, os.WriteFile(s.home+"/mask", nil, 0)
	}
}

func TestSandbox_HoldsTheFiltersOfACheckoutADiffAndARelease(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `echo '. ./loaded; tr "$1" "$2"; test -z "$3" || printf "%s\n" "$3"' >filter; echo 'touch ~/ran' >loaded
		git config filter.f.clean 'sh filter a-z A-Z | head -1'; git config filter.f.smudge 'sh filter A-Z a-z 100%%:%f'
		echo '*.f filter=f' >.gitattributes; echo a | tee b.f >"it's \$(a) %f.f"; git add .; git commit -qm f; rm ~/ran`)
	s.trustFilters()
	s.Confine = s.confine()
	top := s.tree("k", "")
	testkit.Same(t, "checked out", s.sh("trees/k", "cat it*"), "a\n100%:it's $(a) %f.f")

	s.sh("trees/k", "echo b >b.f; echo new >new")
	diff := testkit.Must(Repository{Root: top, Approved: s.Approved, Confine: s.Confine}.Diff(t.Context(), "", ""))
	testkit.Same(t, "the diff", summary(diff), []string{"modified b.f +1 -1", "added new +1 -0"})
	testkit.Same(t, "it is cleaned", strings.HasSuffix(diff.Files[0].Patch, "-A\n+B\n"), true)
	testkit.Same(t, "dirty", testkit.Must(Dirty(t.Context(), top, s.Approved, s.Confine)), true)

	s.sh("trees/k", `printf 'a\n100%%:b.f\n' >b.f; rm new`)
	testkit.Must(s.release("k"))
	testkit.Same(t, "it ran outside", s.has("ran"), false)
}

func TestSandbox_ThatCannotBeMadeStopsGit(t *testing.T) {
	s := newSite(t)
	top := s.tree("k", "")
	s.Confine = func(string) (*Sandbox, error) { return nil, errors.New("no bubblewrap") }
	_, err := Repository{Root: top, Confine: s.Confine}.Diff(t.Context(), "", "")
	refused(t, "a diff", err, ReadFailed, api.CodeGitFailed)
	_, err = s.release("k")
	refused(t, "a release", err, ReleaseFailed, api.CodeWorktreeDirty)
}

func TestSandbox_GivesNoHiddenFileToGitLFSAndShowsNoMask(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testkit.Missing(t, "git-lfs")
	}
	s := newSite(t)
	s.sh("shop", "git lfs install; git lfs track '*.bin'; echo 1 | tee a.bin same edited >filtered; git add .; git commit -qm lfs")
	s.Confine = s.confine("same", "edited", "filtered", "new")
	top := s.tree("k", "echo hush | tee edited filtered >new; printf 'new filter=lfs\nfiltered filter=lfs\n' >>.gitattributes; echo 2 >>a.bin")
	diff := testkit.Must(Repository{Root: top, Confine: s.Confine}.Diff(t.Context(), "", ""))
	testkit.Same(t, "the diff", summary(diff),
		[]string{"modified .gitattributes +2 -0", "modified a.bin +2 -2", "modified edited +0 -0 protected", "added new +0 -0 protected"})
	testkit.Same(t, "copies", s.sh("shop", "grep -rl hush .git || true"), "")
}

func TestAFolderThatIsSwappedForALinkGivesNoHiddenFileAway(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `mkdir d closed ../keys; (cd d; touch key $(seq 200)); git add d; git commit -qm d; ln -s ../keys out; ln -s closed in
		for n in key $(seq 200); do echo open >d/$n; echo hush >closed/$n; echo away >../keys/$n; done; echo closed >>.gitignore`)
	r := Repository{Root: s.Repository, Confine: s.confine(), Protected: func(path string) bool { return strings.Contains(path, "/closed/") }}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			for _, link := range []string{"out", "out", "in", "in"} {
				_ = unix.Renameat2(unix.AT_FDCWD, s.Repository+"/d", unix.AT_FDCWD, s.Repository+"/"+link, unix.RENAME_EXCHANGE)
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	}()
	defer func() { close(stop); <-stopped }()
	for range 10 {
		var patch strings.Builder
		_, _ = r.Patch(t.Context(), &patch, "", "", false) // it may fail
		for range 200 {
			if file, err := r.Read("d/key", 100); err == nil && *file.Text != "open\n" {
				t.Fatalf("read %q", *file.Text)
			}
		}
		if strings.Contains(patch.String(), "+away") {
			t.Fatal("the patch has a file from outside")
		}
	}
}

func TestPlaceholdersLeaveNothingInTheTrash(t *testing.T) {
	s := newSite(t)
	s.tree("k", "mkdir -p .claude .mcp.json sub/.codex")
	released := testkit.Must(s.release("k"))
	testkit.Same(t, "removed, and the trash", []any{released.DirectoryRemoved, released.Trash}, []any{true, ""})
}
