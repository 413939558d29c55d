package mesh

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// The lengths are apart, as a counted repeat is slow to compile, and every keeper and hook would do that.
const (
	word       = `[a-z0-9][a-z0-9_-]*`
	maxName    = 64
	maxChannel = 128
)

var (
	name    = lazy.MustCompile(`^` + word + `$`)
	channel = lazy.MustCompile(`^` + word + `(\.` + word + `)*$`)
	pattern = lazy.MustCompile(`^((` + word + `|\*)\.)*(` + word + `|\*|>)$`)
	mention = lazy.MustCompile(`(?:^|[^\w@])@(` + word + `)`)
)

// Tidy returns a name as it is stored. Case does not matter.
func Tidy(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

// Space returns a space's name as it is stored.
func Space(s string) string { return cmp.Or(Tidy(s), api.DefaultSpace) }

// CheckJoin returns j as it is stored.
func CheckJoin(j api.Join) (api.Join, error) {
	j.Name, j.Role, j.Space = Tidy(j.Name), strings.TrimPrefix(Tidy(j.Role), "@"), Space(j.Space)
	for _, part := range [][2]string{{"name", j.Name}, {"role", cmp.Or(j.Role, "none")}, {"space", j.Space}} {
		if len(part[1]) > maxName || !name.MatchString(part[1]) {
			return j, fmt.Errorf("%q is no %s: use up to 64 letters, digits, - and _, such as builder", text.Line(part[1], 80), part[0])
		}
	}
	return j, nil
}

// Channel returns a channel's name without its #. To join, a part may be * for any, and the last > for all below.
func Channel(s string, toJoin bool) (string, error) {
	s = strings.TrimPrefix(Tidy(s), "#")
	if len(s) > maxChannel || !channel.MatchString(s) && (!toJoin || !pattern.MatchString(s)) {
		return s, fmt.Errorf("%q is no channel: use words parted by dots, such as team.api", text.Line(s, 80))
	}
	return s, nil
}

// Covers reports whether a channel is among those that were joined by this name.
func Covers(joined, channel string) bool {
	want, got := strings.Split(joined, "."), strings.Split(channel, ".")
	if last := len(want) - 1; want[last] == ">" && len(got) > last {
		want, got = want[:last], got[:last]
	}
	return slices.EqualFunc(want, got, func(w, g string) bool { return w == g || w == "*" })
}

// Mentions returns the words of a text that follow an @.
func Mentions(s string) map[string]bool {
	found := map[string]bool{}
	for _, m := range mention().FindAllStringSubmatch(strings.ToLower(s), -1) {
		found[m[1]] = true
	}
	return found
}

// Server is the name of the MCP server that a member is given.
const Server = "reins"

// The tools of that server, which are the operations of a [Request] too.
const (
	OpRoster    = "roster"
	OpInbox     = "inbox"
	OpSend      = "send"
	OpJoin      = "join"
	OpLeave     = "leave"
	OpStatus    = "status"
	OpAttention = "attention"
	OpSpawn     = "spawn"
	OpWait      = "wait"
	OpStop      = "stop"
)

// OpOutside is the one tool of that server which is not the mesh's: a sandbox's way out. It never reaches the hub.
const OpOutside = "outside"

// IsTool reports whether an agent's name for a tool is of one of those.
func IsTool(tool string) bool {
	op, ok := strings.CutPrefix(tool, "mcp__"+Server+"__")
	if !ok {
		op, ok = strings.CutPrefix(tool, Server+"_") // as OpenCode has it
	}
	return ok && slices.Contains([]string{OpRoster, OpInbox, OpSend, OpJoin, OpLeave, OpStatus, OpAttention, OpSpawn, OpWait, OpStop, OpOutside}, op)
}

// Request is a tool's call on its way to the hub. It never says who makes it.
type Request struct {
	Op  string `json:"op"`
	Key string `json:"key"` // so that a repeat does nothing

	To        string        `json:"to,omitempty"`
	Text      string        `json:"text,omitempty"`
	ID        string        `json:"id,omitempty"`
	Channel   string        `json:"channel,omitempty"`
	Attention api.Attention `json:"attention,omitempty"`
	Seconds   int           `json:"seconds,omitempty"`

	Member   api.Join     `json:"member,omitzero"` // of a child
	Agent    string       `json:"agent,omitempty"`
	Settings api.Settings `json:"settings,omitzero"`
	Worktree string       `json:"worktree,omitempty"`

	MustBePriced bool `json:"dollars_only,omitempty"` // says the host: a budget in dollars would miss a child whose use has no price
}

// Reply is the hub's.
type Reply struct {
	Text  string `json:"text"`
	After int64  `json:"after,omitempty"` // of inbox: the run's command by which the host has all that waits
}
