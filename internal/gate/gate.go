// Package gate judges a tool call: a call and rules go in, a verdict comes out.
//
// A call is first reduced to its effects, which are the programs it runs and the
// paths it names. One effect that a rule denies or asks about decides the call,
// and it is allowed only if every effect is, so the order of rules never matters.
// What cannot be analysed asks: a shell line that does not parse, that has an
// unknown word where a rule could match, or that is past [MaxCommandBytes],
// [MaxDepth] or the bound on what it may expand to.
//
// The gate is no sandbox. It reads the call and the names of files, so it does not
// see inside scripts on disk, and it does not know values that only a run would compute.
package gate

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/reins/reins/api"
)

// The actions a verdict can carry.
const (
	Allow = api.ActionAllow // run it without asking
	Ask   = api.ActionAsk   // hold it until a person answers
	Deny  = api.ActionDeny  // refuse it
	Agent = api.ActionAgent // leave it to the agent's own permission mode
)

// Action is what should happen to a tool call.
type Action = api.Action

var strictness = map[Action]int{Allow: 1, Ask: 2, Deny: 3}

// The built-in rules.
const (
	RuleHome         = "reins-home"        // agents keep out of reins' own files
	RuleOwner        = "reins-owner"       // and do not act as the owner through reins
	RuleCredentials  = "credentials"       // nor touch credential files
	RuleSettings     = "agent-settings"    // nor their own permissions
	RuleOutside      = "outside-workspace" // this and the next five ask
	RulePush         = "git-push"
	RuleRemote       = "git-remote"
	RuleBranchDelete = "git-branch-delete"
	RuleResetHard    = "git-reset-hard"
	RuleMerge        = "gh-pr-merge"
	RuleUnclear      = "unclear-input" // the call could not be analysed; nothing lifts this
	RuleUnread       = "policy-unread" // nor this, which denies
	RuleSandbox      = "sandbox"       // allows what no rule holds back, in a session that has one
)

// Verdict is the gate's decision on one call. It converts to [api.Verdict].
type Verdict struct {
	Action Action
	Rule   string // the rule that decided; empty for Agent
	Reason string // read by the model and by people
}

// Holds reports whether the call is asked about or denied.
func (v Verdict) Holds() bool { return v.Action == Ask || v.Action == Deny }

// Stricter returns the stricter verdict, and v if they are level.
func (v Verdict) Stricter(other Verdict) Verdict {
	if strictness[other.Action] > strictness[v.Action] {
		return other
	}
	return v
}

// Call is one tool call, in terms that are the same for every agent. The audit
// stores it as JSON for ever, so only add members.
type Call struct {
	Tool    string          `json:"tool"`              // the agent's own name for the tool
	Kind    string          `json:"kind"`              // shell, read, edit, search, fetch, mcp, network or other
	Command string          `json:"command,omitempty"` // the shell line
	Paths   []string        `json:"paths,omitempty"`   // for search: roots, and glob patterns joined to their root
	Input   json.RawMessage `json:"input,omitempty"`   // its strings are scanned for fetch, mcp and other
	Domain  string          `json:"domain,omitempty"`  // for network: a name or an address, with its port
	Cwd     string          `json:"cwd"`               // where relative paths start
	Via     string          `json:"via,omitempty"`     // the skill or file that has the agent do this with no tool call, or the name that led to an address

	OwnAddress bool `json:"own_address,omitempty"` // Domain is an address of the host itself, however public it looks

	Workspace string `json:"workspace,omitempty"` // the session's repository or folder, past symlinks; by default Cwd
	Repo      string `json:"repo,omitempty"`      // that the workspace is a worktree of, if it is one; by default as the disk has it
	Agent     string `json:"agent,omitempty"`
	Session   string `json:"session,omitempty"`

	api.Confinement // of the session; its folders are past symlinks
}

// Summary returns what the call is about, for a list.
func (c Call) Summary() string {
	switch {
	case c.Command != "":
		return c.Command
	case len(c.Paths) > 0:
		return strings.Join(c.Paths, " ")
	case c.Domain != "" && c.Via != "":
		return c.Domain + " (" + c.Via + ")"
	case c.Domain != "":
		return c.Domain
	}
	return string(c.Input)
}

// folderOf returns the workspace or the added folder that holds a path without symlinks, or "".
func (c Call) folderOf(p string) string {
	if under(c.Workspace, p) {
		return c.Workspace
	}
	for _, added := range c.AddDirs {
		if under(added, p) {
			return added
		}
	}
	return ""
}

// Gate holds what the rules need to know of the machine. Without [Gate.With] it has the built-in rules alone.
type Gate struct {
	ReinsHome, UserHome   string           // absolute, like the next two
	ClaudeHome, CodexHome string           // if they are not in their usual places
	TempDir               string           // beside /tmp
	Host                  []string         // its name and its id
	OnDisk                bool             // follow symlinks, and look at what a wildcard or a recursive program comes upon
	Now                   func() time.Time // nil is the system's clock

	// The folders that other terminals keep those agents' logins and settings in.
	OtherClaudeHomes, OtherCodexHomes []string

	// Unignored returns the files below a folder that git does not ignore, or false if it cannot tell. It may be nil.
	Unignored func(folder string) ([]string, bool)
	// Patched returns the files that a git diff, show or log would print from a folder, likewise.
	Patched func(folder string, args []string) ([]string, bool)
	// Masked reports whether the sandbox of a call's session hides a file, which it does not if the file or its rule
	// is newer than the sandbox. If it is nil, the sandbox is taken to hide what one made now would.
	Masked func(file string) bool
	// Unread says why the host's own rules could not be read. Until they are, every call is denied.
	Unread string

	*ruleSet
	links    links              // of one verdict, so that the next sees the disk anew
	findings map[string]finding // of earlier surveys; nil unless it is Remembering
}

// Remembering returns a gate for many calls in a row, which walks each folder once. It is not safe for concurrent use.
func (g Gate) Remembering() Gate {
	g.findings = map[string]finding{}
	return g
}

// Judge decides one call. It may be called concurrently.
func (g Gate) Judge(c Call) Verdict {
	if g.Unread != "" {
		return Verdict{Deny, RuleUnread, "The host cannot read its own rules, so it allows nothing for now: " + g.Unread}
	}
	j := g.examine(c)
	if c.Kind == network {
		return j.judgeConnection()
	}
	if v := j.restrict(); v.Action != Agent {
		return v
	}
	if v := j.permit(); v.Action != Agent || !c.Sandboxed {
		return v
	}
	return allowedInSandbox
}

// judgement is one call under examination.
type judgement struct {
	*effects
	targets  []target // its accesses
	repo     string   // the workspace, or the repository that it is a worktree of
	checkout string   // the workspace, or the folder that reins made it from
	now      time.Time

	checkouts map[string]bool // the folders that were looked at, and whether each is a checkout of repo
	entries   int             // read from the disk
}

func (g Gate) examine(c Call) *judgement {
	if g.ruleSet == nil {
		g = g.With(nil, nil)
	}
	g.links = links{}
	if c.Workspace == "" && c.Cwd != "" {
		c.Workspace = g.resolve(c.Cwd)
	}
	j := &judgement{effects: g.effectsOf(c), repo: c.Repo, checkout: g.madeFrom(c.Workspace), now: time.Now(), checkouts: map[string]bool{}}
	if j.repo == "" {
		j.repo = g.mainCheckout(j.checkout)
	}
	if g.Now != nil {
		j.now = g.Now()
	}
	for _, a := range j.accesses {
		j.targets = append(j.targets, g.locate(a))
	}
	j.followLinks()
	return j
}

// restrict returns the strictest thing that any rule has against the call.
func (j *judgement) restrict() Verdict {
	v := j.strictRules() // first, so that a person's own rule is the one named
	for _, cmd := range j.commands {
		for _, built := range []Verdict{j.judgeOwner(cmd), j.judgeBoundary(cmd)} {
			noLogin := built.Rule == RuleCredentials && j.call.Sandboxed // there is none inside to print
			if built.Action != Agent && !noLogin && !j.liftedCommand(built.Rule, cmd) {
				v = v.Stricter(built)
			}
		}
	}
	for i := range j.targets {
		for built := range j.judgePath(&j.targets[i]) {
			if !j.walledOff(built) && !j.liftedPath(built.Rule, &j.targets[i]) {
				v = v.Stricter(built)
			}
		}
	}
	if !j.doubtMatters() {
		return v
	}
	// Past a limit, the other reasons to ask are mere symptoms.
	return unclear(j.doubt).Stricter(v).Stricter(unclear(j.unknownProgram()))
}

func unclear(doubt string) Verdict {
	if doubt == "" {
		return Verdict{Action: Agent}
	}
	return Verdict{Ask, RuleUnclear, "reins cannot tell what this would do: " + doubt + "."}
}
