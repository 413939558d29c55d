package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

var (
	// readOnly is what an agent may ask of reins. Everything else is denied.
	readOnly = strings.Fields("ls show logs wait result queue inbox search usage hosts agents models version help completion")

	// ownerVerbs are all the others. They tell a use of reins from a mention, where it
	// could be either. A test of the CLI fails if one of its commands is in neither list.
	ownerVerbs = strings.Fields(`
		run send cancel stop resume fork import set rm steer acp attach transcripts
		claude codex hooks panes watch screen hook roster tell messages mcp diff turns undo redo check land worktrees
		approve deny answer policy grants audit up down hub host service db trust doctor pair
		preview background race schedule
		invite login logout users token demo demo-agent codex-bridge keeper`)
)

// isReins knows the program by its name, or by that of a copy such as reins-dev.
func isReins(program word) bool {
	name := program.name()
	matches, _ := path.Match(name, "reins")
	return name == "reins" || strings.HasPrefix(name, "reins-") || program.glob && matches
}

// judgeOwner is the rule that an agent does not act as the owner through reins.
func (g Gate) judgeOwner(c command) Verdict {
	program, args := c.args[0], c.args[1:]
	switch {
	case c.maybe:
		if isReins(program) && len(args) > 0 && (slices.Contains(ownerVerbs, args[0].text) || args[0].text == "hosts" && judgeSubcommand(args).Action != Agent) {
			return mayBeOwner(c.args[:2])
		}
	case isReins(program):
		return judgeSubcommand(args)
	case program.name() == "go":
		if rest, ok := g.goRunsReins(args, c.dir); ok {
			return judgeSubcommand(rest)
		}
	case strings.Contains(program.name(), unknown):
		// "$x run" could be anything, so only the verbs that decide asks count.
		if len(args) > 0 && slices.Contains([]string{"approve", "deny", "answer", "token", "invite"}, args[0].text) {
			return mayBeOwner(c.args[:2])
		}
	case strings.Contains(program.text, "/"):
		if isReins(word{text: g.resolve(g.absolute(c.dir, program.text))}) {
			return judgeSubcommand(args)
		}
	}
	return Verdict{Action: Agent}
}

func mayBeOwner(args []word) Verdict {
	return Verdict{Ask, RuleOwner, shown(join(args)) + " may use reins to act as its owner."}
}

func judgeSubcommand(args []word) Verdict {
	mayBeValue := false // of the flag before it, in which case the subcommand is still to come
	for _, arg := range args {
		switch {
		case strings.Contains(arg.text, unknown):
			return mayBeOwner([]word{{text: "reins"}, arg})
		case arg.isFlag():
			mayBeValue = !strings.Contains(arg.text, "=") && arg.text != "--json"
		case arg.text == "":
		case !slices.Contains(readOnly, arg.text):
			return Verdict{Deny, RuleOwner, fmt.Sprintf(
				"%s would act as the owner of reins. Ask the user to run it. Agents may use only: %s.",
				shown("reins "+arg.text), strings.Join(readOnly, ", "))}
		case arg.text == "hosts": // it has subcommands that write
			mayBeValue = false
		case !mayBeValue:
			return Verdict{Action: Agent}
		default:
			mayBeValue = false
		}
	}
	return Verdict{Action: Agent}
}

// goRunsReins returns the arguments that "go run" would give to reins.
func (g Gate) goRunsReins(args []word, dir string) ([]word, bool) {
	flags := flagSyntax{long: "-C -tags -ldflags -gcflags -asmflags -mod -modfile -exec -overlay -p -pgo -toolexec"}
	before, rest := flags.leading(args)
	if len(rest) == 0 || rest[0].text != "run" {
		return nil, false
	}
	after, rest := flags.leading(rest[1:])
	if len(rest) == 0 {
		return nil, false
	}
	if to, ok := append(before, after...).value("-C"); ok {
		dir = g.absolute(dir, to.text)
	}
	pkg, _, _ := strings.Cut(rest[0].text, "@")
	pkg, n := path.Clean(g.absolute(dir, strings.TrimSuffix(pkg, "/..."))), 1
	if strings.HasSuffix(pkg, ".go") {
		for pkg = path.Dir(pkg); n < len(rest) && strings.HasSuffix(rest[n].text, ".go"); {
			n++
		}
	}
	return rest[n:], strings.HasSuffix(pkg, "/cmd/reins")
}
