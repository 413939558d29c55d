package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

const maxCovers = 10

// Programs are widened only where their arguments change little about the harm that they can do.
const (
	// plainPrograms are covered with any arguments.
	plainPrograms = "cd ls pwd echo printf true test cat head tail wc grep diff cut tr jq stat file du which date sleep mkdir touch " +
		"pytest jest vitest tsc eslint prettier ruff mypy black gofmt golangci-lint rspec phpunit ctest"
	// toolboxes are covered with one of plainVerbs, or with run and a script's name, and any arguments after it.
	// Task runners are not among them: their arguments are more tasks.
	toolboxes  = "git go cargo npm pnpm yarn bun dotnet swift mix"
	plainVerbs = "test build vet check clippy lint typecheck fmt format bench compile doc list " +
		"status log diff show blame ls-files rev-parse add commit"
	// runnerFlags give one of those programs another to run, or a file to write that the gate would not see.
	runnerFlags = "-exec -toolexec -vettool -ldflags -gcflags -overlay --config --script-shell --node-options --output --basetemp"
)

// redirects reports whether c has a flag that a grant's wildcard does not cover.
func redirects(c command) bool {
	return slices.ContainsFunc(c.args[1:], func(w word) bool {
		name, _, _ := strings.Cut(w.text, "=")
		return w.isFlag() && (abbreviates(name, runnerFlags) || listed(runnerFlags, name[1:])) // Go takes either number of dashes
	})
}

var verb = lazy.MustCompile(`^[\w.][\w.:/@-]*$`)

// Offer returns what a grant would have to cover to allow calls like c, or nil if none can.
func (g Gate) Offer(c Call) *api.Offer {
	j := g.examine(c)
	if c.Kind == network {
		return j.offerConnection()
	}
	if c.Sandboxed { // where all that a grant could allow runs already
		return nil
	}
	offer := &api.Offer{Repo: j.repo}
	add := func(m api.Match) {
		if !slices.Contains(offer.Covers, m) {
			offer.Covers = append(offer.Covers, m)
		}
	}
	switch c.Kind {
	case "shell", "read", "edit", "search":
		for _, cmd := range j.commands {
			if !cmd.maybe && !cmd.passes {
				add(api.Match{Tool: "shell", Command: similarCommand(cmd)})
			}
		}
		for i := range j.targets {
			if t := &j.targets[i]; t.named && !isDevice(t.path) {
				add(j.similarPath(t))
			}
		}
	default:
		if !strings.Contains(c.Tool, "*") && !listed(kinds, c.Tool) {
			add(api.Match{Tool: c.Tool})
		}
	}

	if slices.ContainsFunc(offer.Covers, func(m api.Match) bool { return strings.HasPrefix(m.Path, folderPattern(j.call.Workspace)) }) {
		offer.Workspace = j.call.Workspace
	}

	// The offer is made only if it would work, and by itself.
	alone := g
	alone.Host = []string{"here"}
	alone = alone.With(nil, []api.Grant{{Host: "here", Covers: offer.Covers}})
	if len(offer.Covers) > maxCovers || j.restrict().Action != Agent || alone.Judge(c).Action != Allow {
		return nil
	}
	return offer
}

// InEachWorkspace returns what an offer covers, with the files of its workspace named from the top of any.
func InEachWorkspace(offer *api.Offer) []api.Match {
	covers := slices.Clone(offer.Covers)
	for i, m := range covers {
		if rest, inside := strings.CutPrefix(m.Path, folderPattern(offer.Workspace)); inside && offer.Workspace != "" {
			covers[i].Path = "./" + rest
		}
	}
	return covers
}

func folderPattern(dir string) string { return patternEscaper.Replace(dir) + "/" }

func similarCommand(c command) string {
	kept, name := len(c.args), c.args[0].name()
	switch {
	case redirects(c):
		kept = -1
	case listed(plainPrograms, name):
		kept = 1
	case listed(toolboxes, name) && kept > 1 && listed(plainVerbs, c.args[1].text) && (c.args[1].text != "add" || name == "git"):
		kept = 2
	case listed(toolboxes, name) && kept > 2 && c.args[1].text == "run" && verb.MatchString(c.args[2].text):
		kept = 3
	default:
		kept = -1
	}
	words := slices.Concat(c.env, c.args)
	if kept > 0 {
		words = words[:len(c.env)+kept]
	}
	var pattern []string
	for _, w := range words {
		pattern = append(pattern, quoted(w.text))
	}
	if kept > 0 {
		pattern = append(pattern, "*")
	}
	return strings.Join(pattern, " ")
}

// similarPath widens a file tool's path to the workspace, or a read elsewhere to its folder. A redirection stays one file.
func (j *judgement) similarPath(t *target) api.Match {
	m := api.Match{Tool: "read", Path: patternEscaper.Replace(t.real)}
	if t.write {
		m.Tool = "edit"
	}
	switch folder := path.Dir(t.real); {
	case j.call.Kind == "shell":
	case j.call.folderOf(t.real) != "":
		m.Path = path.Join(patternEscaper.Replace(j.call.folderOf(t.real)), "**")
	case !t.write && !t.search && !under(folder, j.resolve(j.UserHome)): // a home holds too much else
		m.Path = path.Join(patternEscaper.Replace(folder), "*")
	}
	return m
}
