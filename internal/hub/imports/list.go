// Package imports makes sessions of the conversations that Claude Code has had without reins.
//
// It finds a transcript on its host, fetches it and hands its entries to the ledger. What is in such a
// file is known only to package claude.
package imports

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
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

// Catalog lists the conversations that Claude Code has kept on hosts.
type Catalog struct {
	Store store.Reader
	Links *hostlink.Hosts
	Fleet *fleet.Fleet
}

// File is a transcript where it lies.
type File struct {
	links *hostlink.Hosts
	host  *store.Host
	wire.TranscriptEntry
}

func (f File) probe(ctx context.Context, from int64) (*wire.TranscriptTailResult, error) {
	request := &wire.TranscriptTail{ProjectSlug: f.ProjectSlug, SessionID: f.SessionID, FromOffset: from}
	return hostlink.Ask(ctx, f.links, f.host.ID, link.Service[*wire.TranscriptTailResult](request), transcriptTime)
}

func (c Catalog) askForPage(ctx context.Context, host *store.Host, from int64) (*wire.TranscriptListResult, error) {
	request := &wire.TranscriptList{FromIndex: from}
	return hostlink.Ask(ctx, c.Links, host.ID, link.Service[*wire.TranscriptListResult](request), transcriptTime)
}

// List returns a page of a host's, newest first.
func (c Catalog) List(ctx context.Context, host *store.Host, after int64, limit int) (page api.Page[api.Transcript], err error) {
	list, err := c.askForPage(ctx, host, after)
	if err != nil {
		return page, err
	}
	entries := list.Entries[:min(limit, len(list.Entries))]
	if len(entries) < len(list.Entries) || list.NextIndex != nil && len(entries) > 0 {
		page.Next = strconv.FormatInt(after+int64(len(entries)), 10)
	}
	sessions, err := c.Store.SessionsOn(host.ID)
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
	// The list does without them, if the host cannot say.
	titles, _ := hostlink.Try(ctx, c.Links, host.ID, link.Titles{Transcripts: entries}, transcriptTime)
	page.Items = []api.Transcript{}
	for _, entry := range entries {
		t := api.Transcript{
			ID: entry.SessionID, Host: host.ID, HostName: host.Name, Cwd: protocol9.Value(entry.Cwd),
			Title: text.Line(titles[entry.SessionID], 200),
			Size:  entry.SizeBytes, UpdatedAt: time.UnixMilli(min(entry.MtimeMs, time.Now().UnixMilli())).UTC(),
		}
		if s := holders[t.ID]; s != nil {
			t.Session = s.ID
			// After a run of reins' own, a probe could not tell whose prompt it has found.
			if s.AgentSession == t.ID && s.Import.Run == s.Run && s.Import.Size != t.Size {
				tail, err := File{c.Links, host, entry}.probe(ctx, s.Import.Size)
				t.Newer = err == nil && tail.Found
			}
		}
		page.Items = append(page.Items, t)
	}
	return page, nil
}

// Find returns the one whose id starts with prefix, on a host or else on any that is online.
func (c Catalog) Find(ctx context.Context, wanted, prefix string) (File, error) {
	hosts, err := c.Fleet.ChooseOrAll(ctx, wanted)
	if err != nil {
		return File{}, err
	}
	var (
		found  []File
		failed error // one host that cannot say hides nothing on another
	)
	for _, host := range hosts {
		more, err := c.transcriptsLike(ctx, host, prefix)
		found, failed = append(found, more...), cmp.Or(failed, err)
	}
	if whole := slices.DeleteFunc(slices.Clone(found), func(f File) bool { return f.SessionID != prefix }); len(whole) > 0 {
		found = whole
	}
	switch len(found) {
	case 0:
		return File{}, cmp.Or[error](failed,
			problem.New(api.CodeNotFound,
				"No conversation on %s has the id %q. `reins transcripts` lists them.", fleet.Names(hosts), text.Line(prefix, 60)))
	case 1:
		return found[0], nil
	}
	return File{}, problem.New(api.CodeAmbiguous, "The id %q fits %s on %s and %s on %s. Give more of it, or --host.", text.Line(prefix, 60),
		text.Line(found[0].SessionID, 60), found[0].host.Name, text.Line(found[1].SessionID, 60), found[1].host.Name)
}

// transcriptsLike keeps the newest file of each conversation, as a project's folder may have been copied.
func (c Catalog) transcriptsLike(ctx context.Context, host *store.Host, prefix string) (found []File, err error) {
	seen := map[string]bool{}
	for next, pages := new(int64), 0; next != nil; pages++ {
		page, err := c.askForPage(ctx, host, *next)
		if err != nil {
			return nil, err
		} else if pages == maxTranscriptPages {
			return nil, hostlink.Garbled(host)
		}
		for _, entry := range page.Entries {
			if entry.SessionID == prefix {
				return []File{{c.Links, host, entry}}, nil
			}
			if strings.HasPrefix(entry.SessionID, strings.ToLower(prefix)) && !seen[entry.SessionID] && len(found) < 2 {
				found, seen[entry.SessionID] = append(found, File{c.Links, host, entry}), true
			}
		}
		next = page.NextIndex
	}
	return found, nil
}
