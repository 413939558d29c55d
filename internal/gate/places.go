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
	.claude.json .local/share/opencode/auth.json .local/share/opencode/mcp-auth.json
	.gemini/oauth_creds.json .gemini/mcp-oauth-tokens.json .gemini/gemini-credentials.json .gemini/.env
	.local/share/keyrings`)

// place is a file or a folder that is closed to agents.
type place struct {
	rule, path string
	real       string     // past symlinks
	spellings  [][]string // as given, and past symlinks
	own        []string   // the steps that give it away after an unknown start
	open       string     // a folder in it that is not closed
}

var describePlace = map[string]string{
	RuleHome:        "reins' own folder",
	RuleCredentials: "credentials",
	RuleSettings:    "an agent's own permission settings",
}

// ClaudeFolder is where Claude Code keeps the user's settings and conversations.
func (g Gate) ClaudeFolder() string { return cmp.Or(g.ClaudeHome, g.UserHome+"/.claude") }

// CodexFolder is the same for Codex.
func (g Gate) CodexFolder() string { return cmp.Or(g.CodexHome, g.UserHome+"/.codex") }

func (g Gate) closedPlaces() (places []place) {
	add := func(rule, folder string, names ...string) {
		for _, name := range names {
			p := path.Join(folder, name)
			all := foldedSteps(p)
			own := all[max(len(all)-1, 0):]
			if under(g.UserHome, p) && p != g.UserHome {
				own = all[len(steps(g.UserHome)):]
			}
			real := g.resolve(p)
			places = append(places, place{rule: rule, path: p, real: real, spellings: [][]string{all, foldedSteps(real)}, own: own})
		}
	}
	if g.ReinsHome != "" {
		add(RuleHome, g.ReinsHome, "")
		places[0].open = worktrees
	}
	add(RuleCredentials, g.UserHome, credentialFiles...)
	claudes, codexes := append([]string{g.ClaudeFolder()}, g.OtherClaudeHomes...), append([]string{g.CodexFolder()}, g.OtherCodexHomes...)
	for _, folder := range claudes {
		add(RuleCredentials, folder, ".credentials.json", ".claude.json", "backups")
	}
	for _, folder := range codexes {
		add(RuleCredentials, folder, "auth.json")
	}
	for _, folder := range claudes {
		add(RuleSettings, folder, "settings.json", "settings.local.json")
	}
	for _, folder := range codexes {
		add(RuleSettings, folder, "config.toml", "hooks.json", "rules")
	}
	add(RuleSettings, g.UserHome, ".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", ".config/opencode/config.json")
	add(RuleSettings, g.UserHome, ".gemini/settings.json", ".gemini/policies", ".gemini/trustedFolders.json")
	add(RuleSettings, "/", "etc/claude-code", "etc/codex", "etc/opencode", "etc/gemini-cli",
		"Library/Application Support/ClaudeCode", "Library/Application Support/GeminiCli")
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
	if possible == apart || t.patch.dir != "" { // a home may be a repository, and its credentials are not in that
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
			v = v.Stricter(judgeSettings(t, s, action))
			// The host's own environment may hold a token that agents are not given.
			if n > 2 && s[0] == "proc" && fits(s[n-1], "environ", true) && s[n-1] != "*" {
				v = v.Stricter(Verdict{action, RuleCredentials, shown(t.path) + " is a process's environment, closed to agents."})
			}
			if n > 1 && s[n-2] == ".git" && s[n-1] == "config" && t.write {
				v = v.Stricter(Verdict{Ask, RuleRemote, "This changes git's configuration, which holds its remotes."})
			}
		}
	}
	return v
}
