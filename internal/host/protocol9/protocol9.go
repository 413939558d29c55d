// Package protocol9 is all that a host does differently for a controller that speaks protocol 9 alone.
//
// It has two seams. On the link it is an [uplink.Peer]. In a run it is a [run.Upstream], whose outbox
// holds that protocol's frames, deltas included, as they take a number. Its state is stored in
// the transaction of the frames that it has made or read, so such a run has the guarantees of any other.
package protocol9

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/settings"
	p9 "github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// Host is what this package needs of a host.
type Host struct {
	Hub        pairing.Credential
	DB         *hostdb.DB
	Settings   *settings.Settings
	Workspaces Workspaces
	Runs       *run.Registry
	Log        *slog.Logger
}

// State is what such a run keeps as its checkpoint's Upstream. Later hosts must read it, so members are only ever added.
type State struct {
	Key     string               `json:"key"`
	Story   p9.Story             `json:"story"`
	Timing  p9.Timing            `json:"timing,omitzero"`
	Pending map[string]*decision `json:"pending,omitempty"` // by the driver's ref
	Plugins []string             `json:"plugins,omitempty"` // their folders

	ThinkingTokens int64 `json:"thinking_tokens,omitempty"` // the budget that was last asked for
}

// KindOf returns the kind of a run whose checkpoint has a [State].
func (h *Host) KindOf(cp *run.Checkpoint) (run.Kind, error) {
	var state State
	err := json.Unmarshal(cp.Upstream, &state)
	return run.Kind{Key: state.Key, Upstream: h.newUpstream, Process: run.Headless}, err
}

// RefuseTerminals returns why a host that is paired with a controller can have none, or nil for any other host.
func (h *Host) RefuseTerminals() error {
	if h.Hub.ControllerURL == "" {
		return nil
	}
	return errors.New("this host's controller knows only protocol 9, which has no terminals")
}

// ListSessions answers session_list, for a hub of either kind.
func (h *Host) ListSessions(context.Context, *wire.SessionList) wire.Payload {
	result := new(wire.SessionListResult)
	for _, r := range h.Runs.Unended() {
		s := r.Standing()
		entry := wire.SessionEntry{SessionKey: r.Key, State: "provisioning", Cwd: p9.Null(s.Cwd), StartedAt: new(wire.Timestamp(s.StartedAt))}
		live := s.Started
		if state := new(State); json.Unmarshal(s.Upstream, state) == nil {
			entry.SessionID = p9.Null(state.Story.Conversation)
			live = entry.SessionID != nil
		}
		if live {
			entry.State = "live"
			result.LiveCount++
		} else {
			result.ProvisioningCount++
		}
		result.Sessions = append(result.Sessions, entry)
	}
	slices.SortFunc(result.Sessions, func(a, b wire.SessionEntry) int { return strings.Compare(a.SessionKey, b.SessionKey) })
	return result
}
