package gate

import (
	"path"
	"slices"
	"strings"
)

var boundaries = map[string]string{
	RulePush:         "publishes commits",
	RuleRemote:       "changes a git remote",
	RuleBranchDelete: "deletes a branch",
	RuleResetHard:    "discards uncommitted work",
	RuleMerge:        "merges a pull request",
	RuleCredentials:  "prints a login",
}

// judgeBoundary asks about the git commands that leave the machine or cannot be undone.
func (j *judgement) judgeBoundary(c command) Verdict {
	for _, name := range j.names(c) {
		var rule string
		args := c.args[1:]
		if verb, ok := strings.CutPrefix(name, "git-"); ok {
			rule = gitBoundary(append([]word{{text: verb}}, args...))
		} else if c.args[0].mayName(name, "git") {
			rule = gitBoundary(args)
		} else if c.args[0].mayName(name, "gh") {
			rule = ghBoundary(args)
		} else if readsKeychain(c.args[0], name, args) {
			rule = RuleCredentials
		}
		if rule == "" {
			continue
		}
		if c.maybe || slices.ContainsFunc(c.args, word.uncertain) {
			return Verdict{Ask, rule, shown(join(c.args)) + " could be a command that " + boundaries[rule] + "."}
		}
		return Verdict{Ask, rule, shown(join(c.args)) + " " + boundaries[rule] + "."}
	}
	return Verdict{Action: Agent}
}

// readsKeychain knows the commands that print secrets from the keychain of macOS, or of a Linux desktop.
func readsKeychain(program word, name string, args []word) bool {
	found, operands := flagSyntax{short: "p"}.leading(args)
	switch {
	case program.mayName(name, "secret-tool"):
		return len(operands) > 0 && operands[0].mayBe("lookup search")
	case !program.mayName(name, "security"):
		return false
	case len(operands) == 0: // it then takes its commands from stdin
		return found.has("-i -p")
	}
	// It takes any unique start of a command's name for the command.
	verb := operands[0]
	is := func(command string) bool {
		return verb.mayBe(command) || len(verb.text) > 1 && strings.HasPrefix(command, verb.text)
	}
	return is("dump-keychain") || is("export") || (is("find-generic-password") || is("find-internet-password")) && mayHaveFlag(operands[1:], "wg", "-w")
}

// names returns what a command's program is called, and what it is a link to.
func (j *judgement) names(c command) []string {
	program := c.args[0]
	if !strings.Contains(program.text, "/") || program.uncertain() {
		return []string{program.name()}
	}
	return slices.Compact([]string{program.name(), word{text: j.resolve(j.absolute(c.dir, program.text))}.name()})
}

// mayName reports whether w, whose program is called name, may be the wanted one.
func (w word) mayName(name, wanted string) bool {
	return word{text: name, glob: w.glob}.mayBe(wanted) && !strings.Contains(name, unknown)
}

// unknownProgram says why a call cannot be analysed if it runs a program that only the run would name.
func (j *judgement) unknownProgram() string {
	for _, c := range j.commands {
		if !c.maybe && strings.Contains(path.Base(c.args[0].text), unknown) {
			return "only running it would tell which program it starts"
		}
	}
	return ""
}

var gitFlags = flagSyntax{"Cc", "--git-dir --work-tree --namespace --config-env --super-prefix --attr-source"}

func gitBoundary(args []word) string {
	global, rest := gitFlags.leading(args)
	for _, f := range global {
		// An alias made on the spot can stand for anything.
		if listed("-c --config-env", f.name) && (strings.HasPrefix(strings.ToLower(f.value.text), "alias.") || strings.HasPrefix(f.value.text, unknown)) {
			return RulePush
		}
	}
	if len(rest) == 0 {
		return ""
	}
	verb, args := rest[0], rest[1:]
	_, operands := flagSyntax{"Pf", "--prefix --file"}.split(args)
	first := word{}
	if len(operands) > 0 {
		first = operands[0]
	}
	switch {
	case verb.mayBe("push send-pack http-push"), verb.mayBe("subtree lfs") && first.mayBe("push"):
		return RulePush
	case verb.mayBe("remote") && first.text != "" && !listed("show get-url update prune", first.text):
		return RuleRemote
	case verb.mayBe("config") && changesRemote(args):
		return RuleRemote
	case verb.mayBe("branch") && mayHaveFlag(args, "dD", "--delete"), verb.mayBe("update-ref") && mayHaveFlag(args, "d", "--stdin"):
		return RuleBranchDelete
	case verb.mayBe("reset") && mayHaveFlag(args, "", "--hard"):
		return RuleResetHard
	case strings.HasPrefix(verb.text, "credential") && listed("fill get", first.text):
		return RuleCredentials
	}
	return ""
}

// mayHaveFlag allows for bundled letters, and for the abbreviations that git takes.
func mayHaveFlag(args []word, letters, long string) bool {
	for i, arg := range args {
		switch text := arg.text; {
		case i > 0 && arg.whole && listed("--contains --no-contains --merged --no-merged --points-at", args[i-1].text): // its value
		case text == "--":
			return false
		case arg.mayBe(long), len(text) > 2 && strings.HasPrefix(long, text):
			return true
		case arg.isFlag() && text[1] != '-' && (strings.ContainsAny(text, letters) || arg.uncertain()):
			return true
		}
	}
	return false
}

// changesRemote reports whether `git config` would write a remote, or an alias that could hide one of these commands.
func changesRemote(args []word) bool {
	found, operands := flagSyntax{"f", "--file --type --default"}.split(args)
	writes := len(operands) > 1 || found.has("--unset --unset-all --remove-section")
	if len(operands) == 0 || listed("get list", operands[0].text) || found.has("--get --get-all --get-regexp --get-urlmatch") {
		return false
	}
	if listed("set unset remove-section rename-section", operands[0].text) && len(operands) > 1 {
		operands = operands[1:]
	}
	section, _, _ := strings.Cut(strings.ToLower(operands[0].text), ".")
	return strings.Contains(section, unknown) || writes && listed("remote url alias", section)
}

func ghBoundary(args []word) string {
	found, operands := flagSyntax{"RXHfFqt", "--repo --method --header --field --raw-field --jq --template"}.split(args)
	if len(operands) == 0 {
		return ""
	}
	group, verb := operands[0], word{}
	if len(operands) > 1 {
		verb = operands[1]
	}
	method, _ := found.value("-X --method")
	route, _, _ := strings.Cut(verb.text, "?")
	switch command := group.text + " " + route; {
	case group.unknown(), group.mayBe("pr") && verb.mayBe("merge"),
		group.text == "api" && strings.HasSuffix(route, "/merge") && method.text != "",
		command == "api graphql" && strings.Contains(join(args), "mergePullRequest"):
		return RuleMerge
	case command == "pr close" && found.has("-d --delete-branch"),
		group.text == "api" && strings.Contains(route, "/git/refs/") && strings.EqualFold(method.text, "delete"):
		return RuleBranchDelete
	case command == "repo create" && found.has("--push"):
		return RulePush
	case command == "auth token", command == "auth status" && found.has("-t --show-token"):
		return RuleCredentials
	}
	return ""
}
