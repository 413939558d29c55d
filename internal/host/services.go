package host

import (
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// serve answers one of the requests of [link.IsService], for a hub of either kind. The caller fills in the request's id.
func (h *Host) serve(ctx context.Context, request wire.Payload) wire.Payload {
	switch p := request.(type) {
	case *wire.TranscriptList:
		return h.listTranscripts(p)
	case *wire.TranscriptTail:
		return h.tailTranscript(ctx, p)
	case *wire.BulkRequest:
		return h.deliverBulk(ctx, p)
	case *wire.WorkspaceList:
		return h.listWorkspaces(ctx, p.FromIndex)
	case *wire.WorkspaceRelease:
		return h.releaseWorkspace(ctx, p)
	case *wire.WorkspaceReleaseBulk:
		return &wire.WorkspaceReleaseBulkResult{Results: h.provider(ctx).ReleaseAll(ctx, p.Releases)}
	case *wire.RepositoryList:
		result, _ := h.repository().List(p.Path, 0, folderPage) // the result has the error
		return &result
	case *wire.RepositoryRead:
		result, _ := h.repository().Read(p.Path, p.MaxBytes)
		return &result
	case *wire.HostConfigure:
		return h.configure(p)
	default:
		return h.listSessions()
	}
}

// liveRuns returns those that have not ended.
func (h *Host) liveRuns() []*run {
	return slices.DeleteFunc(h.allRuns(), func(r *run) bool { return r.entry.Load().State == string(api.StateEnded) })
}

func (h *Host) listSessions() wire.Payload {
	result := new(wire.SessionListResult)
	for _, r := range h.liveRuns() {
		entry := r.entry.Load()
		if result.Sessions = append(result.Sessions, *entry); entry.State == "live" {
			result.LiveCount++
		} else {
			result.ProvisioningCount++
		}
	}
	slices.SortFunc(result.Sessions, func(a, b wire.SessionEntry) int { return strings.Compare(a.SessionKey, b.SessionKey) })
	return result
}

// listing is the run as session_list has it.
func (r *run) listing() *wire.SessionEntry {
	entry := &wire.SessionEntry{SessionKey: r.key, State: "provisioning", Cwd: protocol9.Null(r.cp.Cwd), StartedAt: new(wire.Timestamp(r.cp.StartedAt))}
	if p := r.cp.Plain; p != nil {
		entry.SessionID = protocol9.Null(p.Story.Conversation)
	}
	if r.cp.Ended {
		entry.State = string(api.StateEnded)
	} else if entry.SessionID != nil || r.cp.Plain == nil && r.cp.Driver != nil {
		entry.State = "live"
	}
	return entry
}
