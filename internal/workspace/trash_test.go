//go:build unix

package workspace

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

const checkOutLib = "git -c protocol.file.allow=always submodule -q update --init; "

func siteWithSubmodule(t *testing.T) site {
	s := newSite(t)
	s.sh(".", "git init -q -b main lib; cd lib; echo '*.o' >.gitignore; git add .; git commit -qm lib")
	s.sh("shop", "mkdir src; touch src/main.c; git -c protocol.file.allow=always submodule -q add ../lib lib; git add .; git commit -qm lib")
	return s
}

func (s site) release(key string) (Released, error) {
	return s.Release(s.t.Context(), wire.Release{WorkspaceKey: &key, DeleteBranch: true})
}

// trustFilters approves them as they are now.
func (s *site) trustFilters() {
	s.Approved = nil
	for _, p := range testkit.Must(Programs(s.t.Context(), s.Repository)) {
		s.Approved = append(s.Approved, p.Fingerprint)
	}
}

func TestReleaseKeepsAllThatGitDoesNotHold(t *testing.T) {
	s := siteWithSubmodule(t)
	s.sh("shop", "git config filter.strip.clean 'grep -v output'; echo '*.nb filter=strip' >.gitattributes; echo code >n.nb; git add .; git commit -qm nb")
	s.trustFilters()
	for key, tc := range map[string]struct{ script, kept string }{
		"ignored":     {"touch src/a.log; ln -s ../../shop link.log", "link.log src/a.log"},
		"unseen":      {"rm -r lib; mkdir lib; touch lib/not-checked-out; mkdir src/.git; touch src/.git/stray; mkfifo pipe", "lib/not-checked-out pipe src/.git/stray"},
		"submodule":   {checkOutLib + "touch lib/a.o", "lib/a.o"},
		"not-changed": {"git update-index --assume-unchanged a.txt", ""},
		"stripped":    {"echo output >>n.nb; git add n.nb", ""},
	} {
		s.tree(key, tc.script)
		notebook := s.sh("trees/"+key, "cat n.nb")
		result, err := s.release(key)
		testkit.Check(t, err)
		files := strings.TrimPrefix(result.Trash, s.home) + "/files"
		testkit.Same(t, key, []string{s.sh(files, "find * ! -type d ! -name n.nb | sort | xargs"), s.sh(files, "cat n.nb")}, []string{tc.kept, notebook})
	}
	testkit.Same(t, "the repository", s.sh("shop", "git status --porcelain; git branch"), "* main")
}

func TestReleaseNamesAllThatForceWouldDelete(t *testing.T) {
	s := siteWithSubmodule(t)
	s.tree("k", checkOutLib+`git commit -q --allow-empty -m unmerged; git checkout -q --detach; git commit -q --allow-empty -m alone
		echo more >>a.txt; touch lib/draft lib/a.o; seq -f 'n%02g.log' 60 | xargs touch
		cd lib; git checkout -qb side; git commit -q --allow-empty -m unpushed; git checkout -q -`)
	result, err := s.release("k")
	refused(t, "the release", err, BranchNotMerged, api.CodeBranchNotMerged)
	var got []string
	for _, loss := range result.AtStake {
		for _, name := range loss.Names[:min(len(loss.Names), 2)] {
			got = append(got, fmt.Sprint(loss.Kind, " ", name[strings.LastIndexByte(name, ' ')+1:], " ", loss.More))
		}
	}
	testkit.Same(t, "at stake", got, []string{
		"commits unmerged 0", "commits alone 0", "uncommitted a.txt 0", "uncommitted lib/draft 0", "submodule_commits unpushed 0", "ignored n01.log 11", "ignored n02.log 11",
	})

	s.tree("stash", checkOutLib+"cd lib; echo x >>.gitignore; git stash -q")
	s.tree("rebase", "echo draft >>a.txt; GIT_SEQUENCE_EDITOR='echo break >' git rebase -q -i --autostash HEAD")
	for _, key := range []string{"stash", "rebase"} {
		_, err := s.release(key)
		refused(t, key, err, ReleaseFailed, api.CodeWorktreeDirty)
	}
}

func TestProvisionAnewLosesNothing(t *testing.T) {
	s := siteWithSubmodule(t)
	s.tree("alone", "git checkout -q --detach; git commit -q --allow-empty -m alone; rm -rf ../alone")
	_, err := s.Provision(t.Context(), "alone")
	refused(t, "commits on no branch", err, ProvisionFailed, api.CodeWorktreeDirty)
	s.tree("away", "git worktree lock .; mv ../away ../../unplugged")
	_, err = s.Provision(t.Context(), "away")
	refused(t, "a lock", err, ProvisionFailed, api.CodeWorktreeLocked)

	s.tree("sub", checkOutLib+"git -C lib commit -q --allow-empty -m unpushed; rm -rf ../sub")
	s.tree("sub", "")
	testkit.Same(t, "a submodule's commit", s.sh("trash", "git --git-dir \"$(echo */submodules/lib)\" --work-tree . log -1 --format=%s"), "unpushed")
	s.tree("half", "echo draft >draft; git worktree lock --reason "+unfinished+" .")
	s.tree("half", "")
	testkit.Same(t, "a file in an unfinished checkout", s.sh("trash", "cat */files/draft"), "draft")
}

func TestTrashExpires(t *testing.T) {
	s := newSite(t)
	s.tree("k", "mkdir -p cache.log/module; touch cache.log/module/f; chmod 500 cache.log/module; mkdir -p ../../trash/someones-own")
	testkit.Must(s.release("k"))
	for _, tc := range [][2]int{{api.TrashDays - 1, 2}, {api.TrashDays + 1, 1}} {
		testkit.Check(t, s.Trash.Expire(time.Now().AddDate(0, 0, tc[0])))
		testkit.Same(t, fmt.Sprint("after days: ", tc[0]), len(testkit.Must(os.ReadDir(string(s.Trash)))), tc[1])
	}
}

func TestReleaseDeletesOnlyWhatItHasComparedWithGitsCopy(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "echo '*.nb filter=strip' >.gitattributes; echo '*.bat eol=crlf' >>.gitattributes; echo code | tee n.nb >n.bat; ln -s a.txt link; git add .; git commit -qm nb")
	for key, tc := range map[string]struct{ script, kept string }{
		"untouched":      {"", ""},
		"filter-is-gone": {"echo output >>n.nb; touch -t 200001010000 n.nb; git -c filter.strip.clean='grep -v output' add n.nb", "n.nb"},
		"same-time": {
			"git config core.trustctime false; touch -t 200001010000 n.nb; git add n.nb; echo edit >n.nb; touch -t 200001010000 n.nb", "n.nb",
		},
	} {
		s.tree(key, tc.script)
		result, err := s.release(key)
		testkit.Check(t, err)
		var kept string
		if result.Trash != "" {
			kept = s.sh(strings.TrimPrefix(result.Trash, s.home), "ls -A files")
		}
		testkit.Same(t, key, kept, tc.kept)
	}
}

func TestATagDoesNotMakeASubmodulesCommitPushed(t *testing.T) {
	s := siteWithSubmodule(t)
	s.sh("lib", "git checkout -q --detach; git commit -q --allow-empty -m theirs; git tag v1; git checkout -q main")
	s.tree("theirs", checkOutLib+"git -C lib fetch -q --tags origin; git -C lib checkout -q v1; git commit -qam v1; git -C ../../shop merge -q shop/theirs")
	_, err := s.release("theirs")
	testkit.Check(t, err)
	s.tree("own", checkOutLib+"git -C lib commit -q --allow-empty -m own; git -C lib tag v2; git commit -qam v2; git -C ../../shop merge -q shop/own")
	_, err = s.release("own")
	refused(t, "a commit that was made and tagged there", err, ReleaseFailed, api.CodeWorktreeDirty)
}
