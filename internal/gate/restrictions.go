package gate

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// Restrictions are the rules of a policy that ask or deny in one session. They are for
// what an agent does without asking, where there is no call to judge in time.
type Restrictions []api.Rule

// Restrictions returns those of the session that a call is placed in.
func (g Gate) Restrictions(placed Call) (all Restrictions) {
	j := g.examine(placed)
	rules := slices.Concat(j.strict.byTool, j.strict.byPath)
	for _, program := range slices.Sorted(maps.Keys(j.strict.byProgram)) {
		rules = append(rules, j.strict.byProgram[program]...)
	}
	for _, r := range rules {
		if j.applies(r) {
			all = append(all, r.Rule)
		}
	}
	return all
}

// OnTool returns those that could apply to some call of a tool. A * in its name is any text.
func (all Restrictions) OnTool(name, kind string) Restrictions {
	return all.where(func(r api.Rule) bool {
		switch {
		case r.Tool == kind:
			return true
		case listed(kinds, r.Tool): // a server's tool may be given any path, or a command
			return kind == "mcp" && r.Path != ""
		case !strings.Contains(name, "*"):
			return starPattern(r.Tool).matchesFolded(name)
		case !strings.Contains(r.Tool, "*"):
			return starPattern(name).matchesFolded(r.Tool)
		}
		return endsAgree(strings.ToLower(r.Tool), strings.ToLower(name))
	})
}

// OnImages leaves out those that go by a command, or by a name that is no image's, such as .env or *.pem.
func (all Restrictions) OnImages() Restrictions {
	image := func(pattern string) bool {
		name := strings.ToLower(path.Base(pattern))
		kind := strings.TrimPrefix(path.Ext(name), ".")
		secrets := strings.HasPrefix(name, ".env")
		// A bare name with a dot before it may well be a folder's.
		folder := kind == "" || name == "."+kind || strings.HasSuffix(pattern, "/")
		return !secrets && (folder || strings.ContainsAny(kind, wildcards) || listed("png jpg jpeg gif webp bmp tif tiff", kind))
	}
	return all.where(func(r api.Rule) bool {
		patterns, _ := expandBraces(r.Path) // CheckRule has passed it
		return r.Command == "" && slices.ContainsFunc(patterns, image)
	})
}

// OnArguments returns those that any command could meet, by naming a file.
func (all Restrictions) OnArguments() Restrictions {
	return all.where(func(r api.Rule) bool {
		return r.Path != "" && (r.Tool == "read" || len(Restrictions{r}.OnTool("Bash", "shell")) > 0)
	})
}

// OpensFiles reports whether a command that starts with these words is known to show, copy or change a file that follows them.
func OpensFiles(start []string) bool {
	name, last := word{text: start[0]}.name(), start[len(start)-1]
	_, known := usages[name]
	switch {
	case interpreter.MatchString(name): // unless it has its script
		return len(start) == 1 || strings.HasPrefix(last, "-")
	case name == "git":
		return len(start) == 1 || listed("diff grep", start[1])
	case listed("gh glab hg jj make go ls du tree", name):
		return false
	}
	return known || listed(readers, name) || listed(writers, name)
}

func (all Restrictions) where(fits func(api.Rule) bool) Restrictions {
	return slices.DeleteFunc(slices.Clone(all), func(r api.Rule) bool { return !fits(r) })
}
