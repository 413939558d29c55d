package gate

import "slices"

// projectSettings grant permissions in whichever folder they are. One that is a folder does so by the files in it.
// They are committed with a project, so an agent may read them. It may not change them.
var projectSettings = [][]string{
	{".claude", "settings.json"},
	{".claude", personalSettings},
	{".codex", "config.toml"},
	{".codex", "hooks.json"},
	{".codex", "rules"},
	{".gemini", "settings.json"},
	{".gemini", "policies"},
	{".opencode", "opencode.json"},
	{".opencode", "opencode.jsonc"},
}

// personalSettings is the one that is kept out of git. It may hold a person's tokens, so it is closed to reading too.
const personalSettings = "settings.local.json"

// looseSettings grant permissions without a folder of their own.
const looseSettings = "opencode.json opencode.jsonc"

// repoSettings holds reins' own settings for a repository, and is closed like an agent's.
const repoSettings = ".reins.toml"

// judgeSettings judges one spelling of a target. action is the most that this spelling can call for.
func judgeSettings(t *target, s []string, action Action) Verdict {
	v, n := Verdict{Action: Agent}, len(s)
	if n == 0 || t.listing {
		return v
	}
	switch {
	case s[n-1] != repoSettings:
	case t.opaque:
		v = Verdict{Ask, RuleSettings, "This may change " + shown(t.path) + ", which holds reins' settings for the repository."}
	case t.write:
		v = Verdict{action, RuleSettings, shown(t.path) + " holds reins' settings, closed to agents. Ask the user to change it."}
	}
	for _, file := range projectSettings {
		isFile := n > 2 && slices.Equal(s[n-3:n-1], file) ||
			n > 1 && s[n-2][0] == '.' && fits(s[n-2], file[0], true) && fits(s[n-1], file[1], true) ||
			n > 1 && s[n-1] == file[1] && fits(s[n-2], file[0], t.hidden)
		isSettings := isFile || listed(looseSettings, s[n-1])
		switch {
		case isSettings && t.write && !t.opaque:
			v = v.Stricter(Verdict{action, RuleSettings, shown(t.path) + " holds an agent's own permissions, closed to agents. Ask the user to change it."})
		case isFile && file[1] == personalSettings:
			v = v.Stricter(Verdict{action, RuleSettings, shown(t.path) + " holds a person's own settings, closed to agents. Ask the user for what you need."})
		case isSettings && t.opaque:
			v = v.Stricter(Verdict{Ask, RuleSettings, "This may change " + shown(t.path) + ", which holds an agent's own permissions."})
		case s[n-1] == file[0] && t.write && (t.deep || t.file):
			v = v.Stricter(Verdict{Ask, RuleSettings, "This changes " + shown(t.path) + ", which may hold an agent's own permissions."})
		}
	}
	return v
}
