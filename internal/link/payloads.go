package link

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/mesh"
	wire "github.com/reins/reins/wire/link"
)

// Capability is listed by peers that know this package's kinds. Add members
// and kinds freely, as both ends pass over what they do not know; change none.
const Capability = "reins:1"

// CapabilityDisown is listed by a host that obeys [Disown].
const CapabilityDisown = "reins:disown"

// CapabilityPlaces is listed by a hub that answers a terminal's new conversation with [Placed].
const CapabilityPlaces = "reins:places"

// MaxFrameBytes holds the longest prompt even if every byte of it is escaped.
const MaxFrameBytes = 16 << 20

// The hub's routes for hosts.
const (
	PathPair      = "/api/periscope/pair" // as protocol 9 has it
	PathMesh      = "/api/v1/link/mesh"   // then /{run}, but to check a name
	PathDecisions = "/api/v1/link/decisions"
	PathSocket    = "/api/v1/link"
	PathSelf      = "/api/v1/link/self"
	PathBlobs     = "/api/v1/link/blobs" // then /{run}/{blob}
	PathBulk      = "/api/v1/link/bulk"  // then /{delivery}
)

// HeaderProcess names a host's process when it dials, to tell its next connection from another's.
const HeaderProcess = "Reins-Process"

var dialect = wire.Dialect{
	MaxFrameBytes: MaxFrameBytes,
	Session: kinds(maker[Start], maker[Prompt], maker[Answer], maker[Configure], maker[Stop], maker[Park], maker[Mail], maker[Placed], maker[Job],
		maker[Output]),
	Control: kinds(maker[Describe], maker[Deltas], maker[Call], maker[Reply], maker[Policy], maker[Spent], maker[Watch],
		maker[Produce], maker[Credit], maker[Disown]),
}

func maker[T any, P interface {
	*T
	wire.Payload
}]() wire.Payload {
	return P(new(T))
}

func kinds(makers ...func() wire.Payload) map[string]func() wire.Payload {
	byKind := map[string]func() wire.Payload{}
	for _, empty := range makers {
		byKind[empty().Kind()] = empty
	}
	return byKind
}

// Start is the first command of every run. The others follow it; a turn is
// cancelled with protocol 9's own [wire.SessionCancel].
type Start struct {
	Account
	Wish
	Session      string       `json:"session"`
	Agent        string       `json:"agent"`
	Cwd          string       `json:"cwd"`
	Worktree     string       `json:"worktree,omitempty"` // a key: run in that worktree of Cwd's repository
	Launch       agent.Launch `json:"launch"`
	AskTimeoutMS *int64       `json:"ask_timeout_ms,omitempty"`
	Member       *api.Join    `json:"member,omitempty"`
	Woken        bool         `json:"woken,omitempty"` // it takes over from a parked run
	Tip          string       `json:"tip,omitempty"`   // the last entry of the transcript that the log is known to have
	Under        []string     `json:"under,omitempty"` // if set, the session's checkout must be in one of these folders

	AutoCheck *AutoCheck `json:"auto_check,omitempty"`
	// ForkOf is the session that a fork is of, until it has a conversation of its own. With a turn, its worktree gets the files of that.
	ForkOf *TurnArgs `json:"fork_of,omitempty"`
	// OnlyJob makes a run that does this job and ends, and never has an agent.
	OnlyJob *Job `json:"only_job,omitempty"`
}

// Placed answers a terminal that has entered a conversation, and says which session the run belongs to from now on.
type Placed struct {
	Conversation string    `json:"conversation"`
	Session      string    `json:"session"`
	Known        bool      `json:"known,omitempty"` // the session had that conversation already, up to Tip
	Tip          string    `json:"tip,omitempty"`
	Member       *api.Join `json:"member,omitempty"`
	Account
}

// Account is where a session stands with its budget.
type Account struct {
	Spent       api.Usage  `json:"spent,omitzero"` // since a person last renewed the budget
	Used        *api.Usage `json:"used,omitempty"` // in all
	PriceWaived bool       `json:"price_waived,omitempty"`
	Limits      api.Limits `json:"limits,omitzero"`
	WorkedMS    int64      `json:"worked_ms,omitempty"` // toward its time limit
}

// Prompt is a message for the agent.
type Prompt struct {
	ID string `json:"id"`
	// Round is one more than the times that the hub has heard the run give its queue back. A run
	// that has done so since drops the prompt, as the hub holds it. With 0 it is never held.
	Round int `json:"round,omitempty"`
	// CarriesOn marks one of reins' own, which finishes the turn before it and so goes ahead of those that wait.
	CarriesOn bool `json:"carries_on,omitempty"`
	api.NewPrompt
}

// Answer is the one answer to an ask.
type Answer struct {
	Ref    string     `json:"ref"`
	Answer api.Answer `json:"answer"`
}

// Configure changes the settings of a live run.
type Configure struct {
	Settings api.Settings `json:"settings"`
}

// Stop ends a run.
type Stop struct{}

// Park asks for an idle agent to be parked as soon as it can be, since other work waits for its place. It holds until the next turn.
type Park struct{}

// Mail leases peers' messages to a run, until it reports on each or ends.
type Mail struct {
	Letters   []mesh.Letter `json:"letters"`
	Withdrawn []int64       `json:"withdrawn,omitempty"` // the refs of earlier letters, which have gone to another member
}

// Output is all that a host sends on a run's lane.
type Output struct {
	Reports []agent.Report `json:"reports"`
}

// Describe is a host's first frame after the welcome, and is sent again when it changes.
type Describe struct {
	Name    string         `json:"name"`
	OS      string         `json:"os"`
	Version string         `json:"version"`
	Agents  []string       `json:"agents"`
	Roots   []string       `json:"roots"`
	Policy  api.HostPolicy `json:"policy"`

	Capabilities map[string]api.Capabilities `json:"capabilities,omitempty"`

	Labels      []string `json:"labels,omitempty"`
	MaxSessions int      `json:"max_sessions,omitempty"`
	Allow       []string `json:"allow,omitempty"`
	Features    []string `json:"features,omitempty"`

	Trouble *api.Failure     `json:"trouble,omitempty"`
	Sandbox *api.HostSandbox `json:"sandbox,omitempty"`
	// Logins has the SHA-256 of each token on the host, if only those make it guarded. The hub knows their roles.
	Logins [][]byte `json:"logins,omitempty"`
}

// Policy is the hub's file and the host's grants. It precedes every command of
// a connection, and is sent again when either changes. The host keeps it.
type Policy struct {
	Revision int64       `json:"revision"`
	Text     string      `json:"text"` // as written, so that a host which does not know a key refuses it
	Grants   []api.Grant `json:"grants"`

	// NetworkGrants travel apart. A host that knows no domains would take one for a grant of any tool that is called network.
	NetworkGrants []api.Grant `json:"network_grants,omitempty"`
}

// AddGrant puts a grant in the list that it belongs to.
func (p *Policy) AddGrant(g api.Grant) {
	if slices.ContainsFunc(g.Covers, func(m api.Match) bool { return m.Domain != "" }) {
		p.NetworkGrants = append(p.NetworkGrants, g)
	} else {
		p.Grants = append(p.Grants, g)
	}
}

// AllGrants returns those of both lists.
func (p *Policy) AllGrants() []api.Grant { return slices.Concat(p.Grants, p.NetworkGrants) }

// Spent tells a host what the others have used today. It follows the policy at
// the start of a connection, and then only while there is a budget for the day.
type Spent struct {
	UTCOffset int       `json:"utc_offset"` // of the hub's calendar, in seconds
	Day       string    `json:"day"`
	Elsewhere api.Usage `json:"elsewhere"`
}

// Disown tells a host that the hub has ended a run, and takes no more of it. The host ends the agent.
type Disown struct {
	Run string `json:"run"`
}

// Deltas is text as it is written. It takes no seq and may be dropped.
type Deltas struct {
	Run    string      `json:"run"`
	Deltas []api.Delta `json:"deltas"`
}

func (*Start) Kind() string     { return "reins_start" }
func (*Prompt) Kind() string    { return "reins_prompt" }
func (*Answer) Kind() string    { return "reins_answer" }
func (*Configure) Kind() string { return "reins_configure" }
func (*Stop) Kind() string      { return "reins_stop" }
func (*Park) Kind() string      { return "reins_park" }
func (*Mail) Kind() string      { return "reins_mail" }
func (*Placed) Kind() string    { return "reins_placed" }
func (*Output) Kind() string    { return "reins_output" }
func (*Describe) Kind() string  { return "reins_describe" }
func (*Deltas) Kind() string    { return "reins_deltas" }
func (*Policy) Kind() string    { return "reins_policy" }
func (*Spent) Kind() string     { return "reins_spent" }
func (*Disown) Kind() string    { return "reins_disown" }

// Self is how a hub sees the host that asks.
type Self struct {
	Online     bool   `json:"online"`
	Version    string `json:"version"`
	HubVersion string `json:"hub_version"`
}

// PairRequest trades a one-time code for a credential, in protocol 9's shape.
type PairRequest struct {
	Code string `json:"code" maxLength:"200"`
	Name string `json:"machineLabel" maxLength:"200"`

	Capabilities []string `json:"capabilities,omitempty"`
	Generation   string   `json:"generation,omitempty"` // of the database of a host that has lost its credential
}

// Pairing is what a host keeps from it.
type Pairing struct {
	HostID     string `json:"hostId"`
	Credential string `json:"hostCredential"`

	ControllerURL string   `json:"controllerUrl,omitempty"`
	DecisionURL   string   `json:"decisionUrl,omitempty"`
	Capabilities  []string `json:"capabilities,omitempty"`
}
