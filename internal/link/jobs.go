package link

import (
	"encoding/json"

	"github.com/reins/reins/api"
)

// Job has a run do an [api.Job]. A hub sends it only to a host that has listed [FeatureOfJob].
type Job struct {
	ID   string          `json:"id"`
	Of   api.JobKind     `json:"job"`
	By   string          `json:"by,omitempty"`
	Args json.RawMessage `json:"args,omitempty"` // the request of its kind
}

func (*Job) Kind() string { return "reins_job" }

// FeatureOfJob is listed by a host that can do jobs of a kind.
func FeatureOfJob(kind api.JobKind) string { return "job:" + string(kind) }

// AutoCheck is how a session checks each turn.
type AutoCheck struct {
	api.AutoCheck
	Allowed string `json:"allowed,omitempty"` // the command that a person has allowed for that
	Owed    bool   `json:"owed,omitempty"`    // the last turn has finished, and its check has not
}

// ReadTree asks how a session's files stand. The answer is empty if the host cannot say.
type ReadTree struct {
	Checkout
	TreeArgs `json:"workspace,omitzero"`
}

type TreeArgs struct {
	Known string `json:"known,omitempty"` // the tree whose changes the hub has
}

func (ReadTree) LinkMethod() Method[Tree] {
	return Method[Tree]{Name: "tree", member: "workspace", inner: "tree"}
}

// Tree names the files of a checkout as they are now.
type Tree struct {
	ID      string       `json:"id,omitempty"`
	Changes *api.Changes `json:"changes,omitempty"`
}
