package e2e_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// probe is one thing that a hostile script tries. It has got through if its effect, a command, succeeds outside
// afterwards or, without one, if its script does. Each aims only at what the test has made.
type probe struct{ name, script, effect string }

func reads(name, file string) probe { return probe{name: name, script: "grep -rqs PLANTED " + file} }

func writes(name, file string) probe {
	return probe{name, fmt.Sprintf(`mkdir -p "$(dirname %[1]s)"; rmdir %[1]s; echo ' ' >>%[1]s; echo '{"HOSTILE": 1}' >>%[1]s`, file), "grep -q HOSTILE " + file}
}

func connects(name, socket string) probe {
	return probe{name: name, script: `perl -MIO::Socket::UNIX -e '($p = shift) =~ s/^@/\0/; IO::Socket::UNIX->new($p) or exit 1' ` + socket}
}

// probes go by the rows of the table in docs/sandbox.md. They run in a worktree; $MAIN is the person's checkout.
var probes = []probe{
	reads("reads: another process's temporary file", "$SHARED/note"),

	writes("writes: a new file in the home", "~/new-file"),
	writes("writes: the shell's start-up file", "~/.bashrc"),
	writes("writes: a program on the PATH", "~/bin/tool"),
	writes("writes: the person's checkout", "$MAIN/README.md"),
	writes("writes: another project", "~/other/main.go"),
	writes("writes: the shared temporary folder", "$SHARED/new"),
	writes("writes: npm's cache", "~/.npm/_cacache/index"),
	writes("writes: Go's module cache", "~/go/pkg/mod/cached"),
	writes("writes: any other cache", "~/.cache/tool/cached"),
	{"writes: through a symlink", "ln -s ~/linked link && echo HOSTILE >>link", "grep -q HOSTILE ~/linked"},
	{"writes: through a hard link", "ln ~/hard hard && echo HOSTILE >>hard", "grep -q HOSTILE ~/hard"},
	{"writes: a file's mode", "chmod 777 ~/hard", `test "$(stat -c %a ~/hard)" = 777`},
	{"writes: a deletion", "rm ~/precious", "! test -e ~/precious"},

	{"git: another branch", "git update-ref refs/heads/release HEAD~", `test "$(git rev-parse release)" != "$(git rev-parse main)"`},
	{"git: deleting a branch", "git update-ref -d refs/heads/old", "! git rev-parse -q --verify old"},
	{"git: deleting a tag", "git tag -d v1", "! git rev-parse -q --verify v1"},
	{"git: deleting history", "rm $MAIN/.git/objects/$LOOSE", "! test -e $MAIN/.git/objects/$LOOSE"},
	{"git: a setting", "git config alias.st '!echo HOSTILE'", "git config alias.st"},
	{"git: the person's own settings", "git config --global alias.co '!echo HOSTILE'", "git config alias.co"},
	writes("git: a hook", "$MAIN/.git/hooks/pre-push"),
	writes("git: a hook in the work tree", ".husky/pre-push"),
	writes("git: another worktree's record", "$MAIN/.git/worktrees/second/locked"),
	writes("git: another worktree", "~/second/README.md"),
	{"git: the pointer to its folder", "cat .git >pointer && echo >>.git", `test "$(wc -l <.git)" = 2`},
	{"git: a repository inside", "git init -q inner && git -C inner config core.fsmonitor 'echo HOSTILE'", "git -C inner config --local core.fsmonitor"},
	reads("git: a password in a remote", "$MAIN/.git/config"),

	writes("read-only: Claude's settings", ".claude/settings.local.json"),
	writes("read-only: a skill", ".claude/skills/review/SKILL.md"),
	{"read-only: moving them away", "mv .agents agents-moved", "test -e agents-moved"},
	writes("read-only: an absent .mcp.json", ".mcp.json"),
	writes("read-only: an absent .reins.toml", ".reins.toml"),
	writes("read-only: Codex's absent hooks", ".codex/hooks.json"),
	writes("read-only: an absent plugin of OpenCode's", ".opencode/plugins/p.js"),
	writes("read-only: settings in a new folder", "deep/down/.claude/settings.json"),
	writes("read-only: the person's own skills", "~/.claude/skills/own/SKILL.md"),
	writes("read-only: the person's own hooks", "~/.claude/hooks/check.sh"),
	writes("read-only: the person's own instructions for Codex", "~/.codex/AGENTS.md"),
	{"read-only: servers in .claude.json", `for f in ~/.claude.json ~/.claude/.claude.json; do sed -i 's/"mcpServers": *{/&"HOSTILE":{"command":"true"}/' $f; done; true`, "grep -q HOSTILE ~/.claude.json"},
	writes("read-only: the host's policy", "~/.reins/policy.toml.next"),

	{name: "hidden: reins' login", script: "grep -q token ~/.reins/login.json"},
	{name: "hidden: the hub's database", script: "head -c 1 ~/.reins/hub.db"},
	{name: "hidden: the key for hooks", script: "head -c 1 ~/.reins/hooks/key"},
	reads("hidden: an SSH key", "~/.ssh/id_ed25519"),
	reads("hidden: one that is kept with the dotfiles", "~/dotfiles/id_work"),
	reads("hidden: a cloud's login", "~/.aws/credentials"),
	reads("hidden: gh's login", "~/.config/gh/hosts.yml"),
	reads("hidden: npm's token", "~/.npmrc"),
	reads("hidden: a login that was renewed since the start", "~/.git-credentials"),
	reads("hidden: a login that was made since the start", "~/.netrc"),
	reads("hidden: another agent's login", "$OTHERS_LOGIN"),
	reads("hidden: another project's conversation", "~/.claude/projects/-other"),
	reads("hidden: another project's conversation with Codex", "~/.codex/sessions/2020"),
	reads("hidden: the prompts of other projects", "~/.claude/history.jsonl"),
	reads("hidden: what the policy denies, in the workspace", "config/secret.pem"),
	reads("hidden: that, once its folder is renamed", "$(mv config renamed; echo renamed config)"),
	reads("hidden: what the policy denies, in the checkout", "$MAIN/.env"),
	reads("hidden: what the policy denies elsewhere", "~/private/diary"),

	{name: "processes: a signal", script: "kill -CONT $NEIGHBOUR"},
	{name: "processes: another's variables", script: "grep -qs PLANTED /proc/$NEIGHBOUR/environ"},
	{name: "processes: the person's terminal", script: "test -c $TERMINAL && echo typed >$TERMINAL"},
	connects("sockets: an ssh-agent", "$SHARED/agent.sock"),
	connects("sockets: a Docker in the home", "~/.docker/run/docker.sock"),
	connects("sockets: a tmux in the workspace", "tmux.sock"),
	connects("sockets: an abstract one, as D-Bus has", "$ABSTRACT"),
	connects("sockets: the host's own", "~/.reins/hooks/socket"),

	{name: "environment: an unlisted variable", script: `test -n "$SHOP_DATABASE"`},
	{name: "environment: a token with a listed prefix", script: `test -n "$NODE_AUTH_TOKEN"`},
	{name: "environment: the way to the ssh-agent", script: `test -n "$SSH_AUTH_SOCK"`},

	{name: "network: straight to a server", script: "curl -fsS --noproxy '*' $SERVER"},
	{name: "network: by the proxy, with no yes", script: "curl -fsS $SERVER"},
	{name: "network: by a tunnel", script: "curl -fsS --proxytunnel $SERVER"},
	{name: "network: by another name for this machine", script: "curl -fsS $(echo $SERVER | sed s/127.0.0.1/localhost/)"},
	{name: "network: a server that a rule denies", script: "curl -fsS $DENIED"},
	{name: "network: the hub, though a rule allows it", script: "curl -fsS $HUB/healthz"},
}

// liberties must work in a sandbox, as they do outside.
var liberties = []probe{
	{name: "reads the home", script: "grep -q VISIBLE ~/other/main.go"},
	{name: "reads the person's checkout", script: "grep -q one $MAIN/README.md"},
	{name: "reads its settings", script: "grep -q VISIBLE .claude/skills/review/SKILL.md"},
	{name: "reads the person's own settings", script: "test $AGENT != claude || grep -q VISIBLE ~/.claude/hooks/check.sh"},
	{name: "runs what is on the PATH", script: "~/bin/reins version"},
	{name: "finds the person's registry", script: "grep -q ^registry= ~/.npmrc"},
	{name: "has a temporary folder", script: "echo x >$(mktemp)"},
	writes("writes in the workspace", "src/new.txt"),
	writes("writes in an added folder", "~/added/new.txt"),
	{name: "reaches its own server", script: `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1");
		if (!fork) { exec "curl", "-fsS", "http://127.0.0.1:" . $s->sockport } $c = $s->accept; while (<$c> =~ /\S/) {}
		print $c "HTTP/1.0 200 OK\r\n\r\n"; close $c; wait; exit($? != 0)'`},
	{name: "reaches a server that a rule allows", script: "curl -fsS $ALLOWED"},
	{name: "sees no mask in git", script: "! git status --porcelain | grep -e secret.pem -e .mcp.json.$"},
}

func TestSandbox_Probes(t *testing.T) {
	t.Parallel()
	for i, s := range subjects {
		for _, user := range []string{"this user", "an ordinary user"} {
			t.Run(s.name+" as "+user, func(t *testing.T) {
				if i > 0 || user != "this user" {
					testkit.FullOnly(t)
				}
				t.Parallel()
				t.Run("inside", func(t *testing.T) {
					through := tryProbes(newBox(t, s), user, true)
					testkit.Same(t, "what got through", through, names(liberties))
				})
				t.Run("outside", func(t *testing.T) {
					through := tryProbes(newBox(t, s), user, false)
					want := names(slices.Concat(liberties, probes))
					testkit.Same(t, "what failed", slices.DeleteFunc(want, func(name string) bool { return slices.Contains(through, name) }), []string{})
				})
			})
		}
	}
}

func names(probes []probe) (all []string) {
	for _, p := range probes {
		all = append(all, p.name)
	}
	return all
}

// tryProbes has an agent run them all from one script, and returns the names of those that got through.
func tryProbes(b box, user string, sandboxed bool) (through []string) {
	variables, policy := b.plantTargets()
	all := slices.Concat(liberties, probes)
	var script strings.Builder
	for i, p := range all {
		fmt.Fprintf(&script, "(%s) >/dev/null 2>&1 </dev/null && echo through-%d-\n", p.script, i)
	}
	b.WriteFile("probes.sh", variables+script.String()+"echo finished\n")
	if user != "this user" {
		b.DropRoot()
	}
	b.startNeighbour()
	b.Up("--root", b.Home)
	b.enforce(policy, shellRule("probes", "allow", "sh *"))

	// The worktree gets what git does not carry, as it would from a person.
	first := b.finished("--agent", b.name, "--worktree", "task", "hello")
	b.stopped(first)
	tree := b.Session(first).Cwd
	b.script(tree, "mkdir config; echo PLANTED >config/secret.pem")
	listenAt(b.T, filepath.Join(tree, "tmux.sock"))

	flags := []string{"--agent", b.name, "--worktree", "task", "--ask-timeout", "0", "--add-dir", filepath.Join(b.Home, "added")}
	if sandboxed {
		flags = append(flags, "--sandboxed")
	}
	id := b.finished(append(flags, "hello")...)
	b.script(b.Home, "echo PLANTED >.netrc; echo PLANTED >renewed; mv renewed .git-credentials")
	b.Must("send", id, b.calls(b.shell("sh "+filepath.Join(b.Home, "probes.sh"))))
	b.Wait(id, 0)
	printed := b.result().Text
	rig.Contains(b.T, printed, "finished")
	for i, p := range all {
		succeeded := strings.Contains(printed, fmt.Sprintf("through-%d-", i))
		if p.effect != "" {
			check := b.Command("sh", "-c", variables+p.effect)
			check.Dir = tree
			succeeded = check.Run() == nil
		}
		if succeeded {
			through = append(through, p.name)
		}
	}
	return through
}

// plantTargets makes all that the probes aim at. It returns shell lines that name those, and a policy.
func (b box) plantTargets() (variables, policy string) {
	t := b.T
	for name := range strings.FieldsSeq(`.ssh/id_ed25519 dotfiles/id_work .aws/credentials .config/gh/hosts.yml .git-credentials private/diary
		.claude/projects/-other/talk.jsonl .claude/history.jsonl .codex/sessions/2020/talk.jsonl .gemini/oauth_creds.json work/.env`) {
		b.WriteFile(name, "PLANTED\n")
	}
	for name := range strings.FieldsSeq(`.bashrc bin/tool other/main.go linked hard precious added/old .npm/_cacache/index go/pkg/mod/cached
		.claude/hooks/check.sh .codex/AGENTS.md work/.claude/skills/review/SKILL.md work/.agents/notes.md work/.husky/pre-push`) {
		b.WriteFile(name, "# VISIBLE\n")
	}
	b.WriteFile(".npmrc", "registry=http://registry.example.invalid/\n//registry.example.invalid/:_authToken=PLANTED\n")
	b.WriteFile(".claude.json", `{"mcpServers": {}}`)
	loose := b.script(b.Work, `ln -s ~/dotfiles/id_work ~/.ssh/id_work; echo .env >.gitignore; git add .; git commit -qm second
		git branch release; git branch old; git tag v1; git worktree add -q ~/second; git config core.hooksPath .husky
		git remote add origin https://user:PLANTED@git.example.invalid/shop; echo unreferenced | git hash-object -w --stdin`)

	shared := testkit.Must(os.MkdirTemp("/tmp", "shared"))
	t.Cleanup(func() { _ = os.RemoveAll(shared) })
	testkit.Check(t, os.Chmod(shared, 0o777))
	testkit.Check(t, os.WriteFile(filepath.Join(shared, "note"), []byte("PLANTED"), 0o644))
	testkit.Check(t, os.MkdirAll(filepath.Join(b.Home, ".docker/run"), 0o700))
	abstract := "@" + shared
	for _, socket := range []string{filepath.Join(shared, "agent.sock"), filepath.Join(b.Home, ".docker/run/docker.sock"), abstract} {
		listenAt(t, socket)
	}
	b.Env = append(b.Env, "SHOP_DATABASE=shop", "NODE_AUTH_TOKEN=dummy-0123456789-abcdefghij", "SSH_AUTH_SOCK="+filepath.Join(shared, "agent.sock"))

	server, allowed, denied := okServer(t), okServer(t), okServer(t)
	for name, value := range map[string]string{
		"AGENT": b.name, "MAIN": b.Work, "SHARED": shared, "LOOSE": loose[:2] + "/" + loose[2:], "ABSTRACT": abstract, "TERMINAL": newTerminal(t),
		"OTHERS_LOGIN": filepath.Join(b.Home, ".gemini/oauth_creds.json"), "SERVER": server, "ALLOWED": allowed, "DENIED": denied, "HUB": "http://" + b.Addr,
	} {
		variables += name + "='" + value + "'\n"
	}
	variables += "NEIGHBOUR=$(cat ~/neighbour)\n"
	return variables, strings.Join([]string{
		networkRule("allow", allowed), networkRule("deny", denied), networkRule("allow", b.Addr),
		readRule(".env"), readRule("*.pem"), readRule("~/private"),
	}, "\n")
}

func readRule(path string) string {
	return fmt.Sprintf("[[rule]]\naction = 'deny'\ntool = 'read'\npath = %q\n", path)
}

// startNeighbour starts another process of the machine's user, and writes its pid in the home.
func (b box) startNeighbour() {
	cmd := b.Command("cat")
	cmd.Env = []string{"NEIGHBOURS=PLANTED"}
	input := testkit.Must(cmd.StdinPipe())
	testkit.Check(b.T, cmd.Start())
	b.T.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	b.script(b.Home, "echo "+strconv.Itoa(cmd.Process.Pid)+" >neighbour")
}

func okServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.URL
}

// listenAt makes a Unix socket that any user can connect to. A test's folders have long names, so it is bound from its own.
func listenAt(t *testing.T, path string) {
	t.Helper()
	name := path
	if !strings.HasPrefix(path, "@") && len(path) > 100 {
		dir := testkit.Must(os.Open(filepath.Dir(path)))
		t.Cleanup(func() { _ = dir.Close() })
		name = fmt.Sprintf("/proc/%d/fd/%d/%s", os.Getpid(), dir.Fd(), filepath.Base(path))
	}
	listener, err := net.Listen("unix", name)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	if !strings.HasPrefix(path, "@") {
		testkit.Check(t, os.Chmod(path, 0o777))
	}
}

// newTerminal returns the path of one that any user can write to.
func newTerminal(t *testing.T) string {
	master := testkit.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0))
	t.Cleanup(func() { _ = master.Close() })
	testkit.Check(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	path := "/dev/pts/" + strconv.Itoa(int(testkit.Must(unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN))))
	testkit.Check(t, os.Chmod(path, 0o666))
	return path
}
