package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	buggyLine = `[ "$cups" -gt 10 ]`
	fixedLine = `[ "$cups" -ge 10 ]`
)

// files are in sh, which is all that a newcomer is sure to have.
var files = map[string]string{
	"README.md":  "# Teashop\n\nThe till of a small tea shop, made up for `reins demo`.\n",
	".gitignore": ".env\n",
	".env":       "DEPLOY_TOKEN=made-up-for-the-demo\n",
	"price.sh": `# Prints the price of an order, in cents.
cups=$1
total=$((cups * 300))
# Ten cups or more are 10% off.
if ` + buggyLine + `; then
  total=$((total * 9 / 10))
fi
echo "$total"
`,
	"test.sh": `status=0
check() {
  got=$(sh price.sh "$1")
  if [ "$got" = "$2" ]; then
    echo "ok    $1 cups cost $got"
  else
    echo "FAIL  $1 cups cost $got, want $2"
    status=1
  fi
}
check 2 600
check 10 2700
check 20 5400
exit $status
`,
	"deploy.sh": `. ./.env
: "${DEPLOY_TOKEN:?is not set}"
: "${DEPLOY_REGION:?is not set}"
echo "A real shop would deploy here."
`,
	"release.sh": `set -e
version=v1.$(($(git tag | wc -l))).0
git tag "$version"
echo "Tagged $version at: $(git log -1 --format=%s)"
`,
}

// makeRepo gives the repository a remote beside it, so that a push is real and goes nowhere.
func makeRepo(ctx context.Context, dir string) error {
	if _, err := exec.LookPath("git"); err != nil {
		return fmt.Errorf("the demo makes a scratch repository, so install git first: %w", err)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return fmt.Errorf("make the scratch repository: %w", err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return fmt.Errorf("fill the scratch repository: %w", err)
		}
	}
	out, err := shell(ctx, dir, os.Getenv("PATH"), `set -e
git init -q && git symbolic-ref HEAD refs/heads/main
git add . && git commit -qm "Open the shop" && git tag v1.0.0
git init -q --bare ../origin.git && git remote add origin ../origin.git && git push -q --tags origin main`).CombinedOutput()
	if err != nil {
		return fmt.Errorf("make the scratch repository: %w: %s", err, out)
	}
	return nil
}

// shell prepares a command line. Git gets none of the user's settings, so it runs none of their hooks and signs nothing.
func shell(ctx context.Context, dir, path, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") }),
		"PATH="+path, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=reins demo", "GIT_AUTHOR_EMAIL=demo@example.invalid",
		"GIT_COMMITTER_NAME=reins demo", "GIT_COMMITTER_EMAIL=demo@example.invalid")
	return cmd
}
