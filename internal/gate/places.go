package gate

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
)

// credentialFiles are in the user's home.
var credentialFiles = strings.Fields(`
	.ssh .gnupg .aws .azure .config/gcloud .kube/config .docker/config.json .config/gh/hosts.yml
	.netrc .git-credentials .config/git/credentials .npmrc .pypirc .pgpass .vault-token
	.cargo/credentials .cargo/credentials.toml .terraform.d/credentials.tfrc.json
	.claude.json .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json`)

// projectSettings grant permissions in whichever folder they are. One that is a folder does so by the files in it.
var projectSettings = [][]string{
	{".claude", "settings.json"},
	{".claude", "settings.local.json"},
	{".codex", "config.toml"},
	{".codex", "hooks.json"},
	{".codex", "rules"},
	{".opencode", "opencode.json"},
	{".opencode", "opencode.jsonc"},
}

// looseSettings do so without a folder of their own.
const looseSettings = "opencode.json opencode.jsonc"

// worktrees is the one folder in reins' home that belongs to agents.
const worktrees = "worktrees"

// repoOf returns the repository of one of reins' worktrees, from the link that the host keeps, and any other workspace as it is.
func (g Gate) repoOf(workspace string) string {
	folder := path.Dir(workspace)
	if path.Base(path.Dir(folder)) != worktrees || path.Dir(path.Dir(folder)) != g.resolve(g.ReinsHome) {
		return workspace
	}
	if repo := g.resolve(path.Join(g.ReinsHome, "repositories", path.Base(folder))); !under(g.resolve(g.ReinsHome), repo) {
		return repo
	}
	return workspace
}

// place is a file or a folder that is closed to agents.
type place struct {
	rule, path string
	spellings  [][]string // as given, and past symlinks
	own        []string   // the steps that give it away after an unknown start
	open       string     // a folder in it that is not closed
}

var describePlace = map[string]string{
	RuleHome:        "reins' own folder",
	RuleCredentials: "credentials",
	RuleSettings:    "an agent's own permission settings",
}

func (g Gate) claudeHome() string { return cmp.Or(g.ClaudeHome, g.UserHome+"/.claude") }

func (g Gate) closedPlaces() (places []place) {
	add := func(rule, folder string, names ...string) {
		for _, name := range names {
			p := path.Join(folder, name)
			all := lowerSteps(p)
			own := all[max(len(all)-1, 0):]
			if under(g.UserHome, p) && p != g.UserHome {
				own = all[len(steps(g.UserHome)):]
			}
			places = append(places, place{rule: rule, path: p, spellings: [][]string{all, lowerSteps(g.resolve(p))}, own: own})
		}
	}
	if g.ReinsHome != "" {
		add(RuleHome, g.ReinsHome, "")
		places[0].open = worktrees
	}
	codex := cmp.Or(g.CodexHome, g.UserHome+"/.codex")
	add(RuleCredentials, g.UserHome, credentialFiles...)
	add(RuleCredentials, g.claudeHome(), ".credentials.json", ".claude.json", "backups")
	add(RuleCredentials, codex, "auth.json")
	add(RuleSettings, g.claudeHome(), "settings.json", "settings.local.json")
	add(RuleSettings, codex, "config.toml", "hooks.json", "rules")
	add(RuleSettings, g.UserHome, ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".config/opencode/config.json")
	add(RuleSettings, "/", "etc/claude-code", "etc/codex", "etc/opencode", "Library/Application Support/ClaudeCode")
	return places
}

// reach says how a path stands to a place. More is closer.
type reach int

const (
	apart reach = iota
	above
	inside
)

// judgePath yields what each built-in rule has against one path.
func (j *judgement) judgePath(t *target) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		for i := range j.places {
			if v := j.places[i].judge(t); v.Action != Agent && !yield(v) {
				return
			}
		}
		for _, v := range []Verdict{judgeByName(t), j.judgeOutside(t)} {
			if v.Action != Agent && !yield(v) {
				return
			}
		}
		if !t.rooted() && t.file && !t.write && !t.maybe {
			yield(Verdict{Ask, RuleCredentials, "Only running this would tell which file it reads, and that could hold credentials."})
		}
	}
}

func (p *place) judge(t *target) Verdict {
	sure, possible := p.reach(t)
	if possible == apart {
		return Verdict{Action: Agent}
	}
	if t.maybe {
		sure = min(sure, above)
	}
	name, what := shown(t.path), describePlace[p.rule]+" ("+p.path+")"
	switch {
	case sure == inside:
		return Verdict{Deny, p.rule, fmt.Sprintf("%s reaches %s, closed to agents. Ask the user for what you need from there.", name, what)}
	case sure == above && t.search:
		return Verdict{Deny, p.rule, fmt.Sprintf("A search of %s would include %s, closed to agents. Search a narrower folder.", name, what)}
	case possible == inside:
		return Verdict{Ask, p.rule, fmt.Sprintf("%s may lead to %s.", name, what)}
	case t.deep:
		return Verdict{Ask, p.rule, fmt.Sprintf("This works on everything under %s, which includes %s.", name, what)}
	}
	return Verdict{Action: Agent}
}

// reach returns how close t comes for sure, and how close it could come.
func (p *place) reach(t *target) (sure, possible reach) {
	if !t.rooted() {
		if p.along(t.tail, p.own) == inside {
			return apart, inside
		}
		return apart, apart
	}
	for _, spelling := range p.spellings {
		for _, literal := range t.literal {
			sure = max(sure, p.along(literal, spelling))
		}
		for _, glob := range t.globs {
			sure = max(sure, p.alongGlob(glob, spelling, t.hidden))
		}
		for _, guess := range t.guesses {
			possible = max(possible, p.alongGlob(guess, spelling, true))
		}
	}
	return sure, max(sure, possible)
}

// along walks steps down to the place.
func (p *place) along(steps, to []string) reach {
	n := min(len(steps), len(to))
	switch {
	case !slices.Equal(steps[:n], to[:n]), len(steps) > n && steps[n] == p.open:
		return apart
	case n < len(to):
		return above
	}
	return inside
}

func (p *place) alongGlob(steps, to []string, hidden bool) reach {
	at := []int{0} // the steps that may come next, in order
	for _, name := range to {
		var next []int
		for k := 0; k < len(at); k++ {
			i := at[k]
			switch {
			case i == len(steps):
			case steps[i] == "**":
				if !slices.Contains(at, i+1) {
					at = append(at, i+1) // it may match nothing
				}
				if fits("*", name, hidden) {
					next = append(next, i)
				}
			case fits(steps[i], name, hidden):
				next = append(next, i+1)
			}
		}
		if len(next) == 0 {
			if slices.Contains(at, len(steps)) {
				return above
			}
			return apart
		}
		slices.Sort(next)
		at = slices.Compact(next)
	}
	for _, i := range at {
		if i == len(steps) || steps[i] != p.open {
			return inside
		}
	}
	return apart
}

// judgeByName closes the files that are known by their names, wherever they are.
func judgeByName(t *target) Verdict {
	v := Verdict{Action: Agent}
	sure := Deny
	if t.maybe {
		sure = Ask
	}
	for action, spellings := range map[Action][][]string{sure: slices.Concat(t.literal, t.globs, [][]string{t.tail}), "": t.guesses} {
		action = cmp.Or(action, Ask)
		for _, s := range spellings {
			n := len(s)
			if n > 2 && s[n-2] == "**" && s[n-3][0] == '.' { // it may match no folder
				s, n = append(s[:n-2:n-2], s[n-1]), n-1
			}
			for _, file := range projectSettings {
				switch {
				case n > 0 && s[n-1] == file[0] && t.search, n > 2 && slices.Equal(s[n-3:n-1], file), n > 0 && listed(looseSettings, s[n-1]),
					n > 1 && s[n-2][0] == '.' && fits(s[n-2], file[0], true) && fits(s[n-1], file[1], true), n > 1 && s[n-1] == file[1] && fits(s[n-2], file[0], t.hidden):
					v = v.stricter(Verdict{action, RuleSettings, shown(t.path) + " holds an agent's own permissions, closed to agents. Ask the user to read or change it."})
				case n > 0 && s[n-1] == file[0] && t.write && (t.deep || t.file):
					v = v.stricter(Verdict{Ask, RuleSettings, "This changes " + shown(t.path) + ", which may hold an agent's own permissions."})
				}
			}
			// The host's own environment may hold a token that agents are not given.
			if n > 2 && s[0] == "proc" && fits(s[n-1], "environ", true) && s[n-1] != "*" {
				v = v.stricter(Verdict{action, RuleCredentials, shown(t.path) + " is a process's environment, closed to agents."})
			}
			if n > 1 && s[n-2] == ".git" && s[n-1] == "config" && t.write {
				v = v.stricter(Verdict{Ask, RuleRemote, "This changes git's configuration, which holds its remotes."})
			}
		}
	}
	return v
}
