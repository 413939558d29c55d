//go:build unix

package workspace

import (
	"os"
	"strings"
	"testing"
)

func TestGit_AnotherUsersRepositoryIsRefused(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.sh("shop", "echo more >>a.txt")
	if os.Getuid() == 0 {
		s.sh(".", "chown -R 54321 shop")
	} else { // only root can give files away, so git is told to see them so
		s.sh(".", `mkdir bin; printf '#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "%s" "$@"\n' "$(command -v git)" >bin/git; chmod +x bin/git`)
		t.Setenv("PATH", s.home+"/bin:"+os.Getenv("PATH"))
	}
	if said := s.sh("shop", "git diff 2>&1 >/dev/null || echo refused"); !strings.HasSuffix(said, "refused") {
		t.Fatalf("git itself does not refuse it: %s", said)
	}
	diff := func() error {
		_, err := Repository{Root: s.Repository}.Diff(ctx, "", "")
		return err
	}
	_, provisioned := s.Provision(ctx, "key")
	_, _, listed := s.List(ctx)
	for what, err := range map[string]error{"a diff": diff(), "a worktree": provisioned, "a list": listed} {
		if err == nil || !strings.Contains(err.Error(), "dubious ownership") {
			t.Errorf("%s: %v", what, err)
		}
	}

	s.sh(".", "git config --global safe.directory "+s.Repository)
	if err := diff(); err != nil {
		t.Errorf("with safe.directory in the settings: %v", err)
	}
	s.sh(".", "git config --global --unset safe.directory")
	for name, value := range map[string]string{"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "*"} {
		t.Setenv("GIT_CONFIG_"+name, value)
	}
	if err, byGit := diff(), s.sh("shop", "git status >/dev/null 2>&1 || echo refused"); (err == nil) != (byGit == "") {
		t.Errorf("with safe.directory in the environment: %v, and git says %q", err, byGit)
	}
}
