package hub

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

const (
	transcriptTime     = 30 * time.Second // for a host to read a page of the list, or probe a file
	maxTranscriptPages = 1000
)

func (r router) transcriptRoutes() {
	handle(r, operation("listTranscripts", "GET /transcripts", "Ask a host for the conversations that Claude Code has kept there, newest first"),
		func(ctx context.Context, in *struct {
			Paged
			Host string `query:"host" doc:"May be left out when only one host is online."`
		},
		) (api.Page[api.Transcript], error) {
			host, err := r.chooseHost(ctx, in.Host)
			if err != nil {
				return api.Page[api.Transcript]{}, err
			}
			return r.listTranscripts(ctx, host, in.Paged)
		})

	handle(r, operation("importTranscript", "POST /transcripts/{id}/import", "Make a session of a conversation, or add what is new to the one that has it"),
		func(ctx context.Context, in *actionWith[*api.Import]) (api.Imported, error) {
			file, err := r.findTranscript(ctx, cmp.Or(in.Body, &api.Import{}).Host, in.ID)
			if err != nil {
				return api.Imported{}, err
			}
			id, added, err := r.importTranscript(ctx, in.caller(ctx), file)
			s, err := r.session(id, err)
			return api.Imported{Session: s, Added: added}, err
		})
}

// speaksReins reports whether a host is there, and answers a [link.Call] itself.
func (h *Hub) speaksReins(host *store.Host) bool {
	r := h.routeTo(host.ID)
	return r.open() && !r.plain
}

func (h *Hub) listTranscripts(ctx context.Context, host *store.Host, paged Paged) (page api.Page[api.Transcript], err error) {
	list, err := askFor[*wire.TranscriptListResult](ctx, h, host, &wire.TranscriptList{FromIndex: paged.After}, transcriptTime)
	if err != nil {
		return page, err
	}
	entries := list.Entries[:min(paged.Limit, len(list.Entries))]
	if len(entries) < len(list.Entries) || list.NextIndex != nil && len(entries) > 0 {
		page.Next = strconv.FormatInt(paged.After+int64(len(entries)), 10)
	}
	sessions, err := h.store.SessionsOn(host.ID)
	if err != nil {
		return page, err
	}
	holders := map[string]*store.Session{}
	for _, s := range sessions {
		for _, earlier := range s.Import.Earlier {
			holders[earlier] = cmp.Or(holders[earlier], s)
		}
		holders[s.AgentSession] = s
	}
	var titles map[string]string
	if h.speaksReins(host) { // the list does without them
		titles, _ = callHost(ctx, h, host.ID, link.Titles{Transcripts: entries}, transcriptTime)
	}
	page.Items = []api.Transcript{}
	for _, entry := range entries {
		t := api.Transcript{
			ID: entry.SessionID, Host: host.ID, HostName: host.Name, Cwd: protocol9.Value(entry.Cwd), Title: text.Line(titles[entry.SessionID], 200),
			Size: entry.SizeBytes, UpdatedAt: time.UnixMilli(min(entry.MtimeMs, time.Now().UnixMilli())).UTC(),
		}
		if s := holders[t.ID]; s != nil {
			t.Session = s.ID
			// After a run of reins' own, a probe could not tell whose prompt it has found.
			if s.AgentSession == t.ID && s.Import.Run == s.Run && s.Import.Size != t.Size {
				tail, err := hostFile{host, entry}.probe(ctx, h, s.Import.Size)
				t.Newer = err == nil && tail.Found
			}
		}
		page.Items = append(page.Items, t)
	}
	return page, nil
}

// hostFile is a transcript where it lies.
type hostFile struct {
	host *store.Host
	wire.TranscriptEntry
}

func (f hostFile) probe(ctx context.Context, h *Hub, from int64) (*wire.TranscriptTailResult, error) {
	return askFor[*wire.TranscriptTailResult](ctx, h, f.host, &wire.TranscriptTail{ProjectSlug: f.ProjectSlug, SessionID: f.SessionID, FromOffset: from}, transcriptTime)
}

// findTranscript returns the one whose id starts with prefix, on a host or else on any that is online.
func (h *Hub) findTranscript(ctx context.Context, wanted, prefix string) (hostFile, error) {
	hosts, err := h.settled(ctx, func(all []*store.Host) ([]*store.Host, error) {
		if online := narrow(all, func(h *store.Host) bool { return h.Online }); wanted == "" && len(online) > 0 {
			return online, nil
		}
		host, err := pickHost(all, wanted)
		return []*store.Host{host}, err
	})
	if err != nil {
		return hostFile{}, err
	}
	var (
		found  []hostFile
		failed error // one host that cannot say hides nothing on another
	)
	for _, host := range hosts {
		more, err := h.transcriptsLike(ctx, host, prefix)
		found, failed = append(found, more...), cmp.Or(failed, err)
	}
	if whole := slices.DeleteFunc(slices.Clone(found), func(f hostFile) bool { return f.SessionID != prefix }); len(whole) > 0 {
		found = whole
	}
	switch len(found) {
	case 0:
		return hostFile{}, cmp.Or[error](failed,
			problem.New(api.CodeNotFound, "No conversation on %s has the id %q. `reins transcripts` lists them.", names(hosts), text.Line(prefix, 60)))
	case 1:
		return found[0], nil
	}
	return hostFile{}, problem.New(api.CodeAmbiguous, "The id %q fits %s on %s and %s on %s. Give more of it, or --host.", text.Line(prefix, 60),
		text.Line(found[0].SessionID, 60), found[0].host.Name, text.Line(found[1].SessionID, 60), found[1].host.Name)
}

// transcriptsLike keeps the newest file of each conversation, as a project's folder may have been copied.
func (h *Hub) transcriptsLike(ctx context.Context, host *store.Host, prefix string) (found []hostFile, err error) {
	seen := map[string]bool{}
	for next, pages := new(int64), 0; next != nil; pages++ {
		page, err := askFor[*wire.TranscriptListResult](ctx, h, host, &wire.TranscriptList{FromIndex: *next}, transcriptTime)
		if err != nil {
			return nil, err
		} else if pages == maxTranscriptPages {
			return nil, garbled(host)
		}
		for _, entry := range page.Entries {
			if entry.SessionID == prefix {
				return []hostFile{{host, entry}}, nil
			}
			if strings.HasPrefix(entry.SessionID, strings.ToLower(prefix)) && !seen[entry.SessionID] && len(found) < 2 {
				found, seen[entry.SessionID] = append(found, hostFile{host, entry}), true
			}
		}
		next = page.NextIndex
	}
	return found, nil
}
