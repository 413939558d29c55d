package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
)

// Review gives each rule that can never act a warning, and returns an error for the first whose tool is a typo.
//
// It is apart from [Parse] because a policy that an earlier release took must still load, with its other rules in force.
func (f File) Review(now time.Time) (typo error) {
	for i := range f.Rules {
		r := &f.Rules[i]
		near, known := nearTool(r.Tool)
		switch builtIn := gate.Overrules(*r); {
		case near != "":
			r.Warning = fmt.Sprintf("no agent has the tool %q; did you mean %q?", r.Tool, near)
			if typo == nil {
				typo = fmt.Errorf("line %d: %s If it is an agent's own tool, write %q", r.Line, r.Warning, r.Tool+"*")
			}
		case strings.EqualFold(r.Tool, string(api.ToolNetwork)) && r.Command+r.Path+r.Lift != "":
			r.Warning = "the tool network takes a domain, and no command, path or lift."
			typo = cmp.Or(typo, fmt.Errorf("line %d: %s", r.Line, r.Warning))
		case builtIn != "":
			r.Warning = fmt.Sprintf("it allows nothing, as the built-in rule %s comes first. It needs lift = %[1]q, in the host's own %s.", builtIn, HostFile)
		case r.Until != nil && !now.Before(*r.Until):
			r.Warning = "its until has passed."
		case !known:
			r.Warning = fmt.Sprintf("reins knows no tool %q. It acts only if an agent has one of that name: `reins audit` shows their names.", r.Tool)
		}
	}
	return typo
}

// Warnings returns those of the rules, each with its line.
func Warnings(rules []api.Rule) (all []string) {
	for _, r := range rules {
		if r.Warning != "" {
			all = append(all, fmt.Sprintf("line %d: %s", r.Line, r.Warning))
		}
	}
	return all
}

// nearTool returns the known name that an unknown one is a slip of, if any.
func nearTool(tool string) (near string, known bool) {
	if strings.Contains(tool, "*") || strings.HasPrefix(strings.ToLower(tool), "mcp__") {
		return "", true
	}
	var names []string
	for _, kind := range kinds {
		names = append(names, string(kind))
	}
	for _, agent := range slices.Sorted(maps.Keys(toolboxes)) {
		names = append(names, toolboxes[agent].names()...)
	}
	best := 2 + min(len(tool)/8, 1) // one slip in a short name, and two in a long one
	for _, name := range names {
		if len(tool) > len(name)+2 {
			continue
		}
		if d := slips(strings.ToLower(tool), strings.ToLower(name)); d == 0 {
			return "", true
		} else if d < best {
			near, best = name, d
		}
	}
	return near, false
}

// slips counts the letters that were left out, added, changed or swapped.
func slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			d[i][j] = max(i, j)
			if i == 0 || j == 0 {
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
