package requests

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/mask"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/host/settings"
	"github.com/reins/reins/internal/link"
	p9 "github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// Transcripts answers the requests about the conversations that Claude Code has kept on this host.
type Transcripts struct {
	Settings *settings.Settings
	Folders  *folders.Folders
	Hub      pairing.Credential
	// Unmasked reports whether the other end of the link is to get a file just as it is.
	Unmasked func() bool
}

func (t Transcripts) home() transcript.Home { return transcript.Home(t.Settings.Current().AgentHome) }

// List returns a page of them.
func (t Transcripts) List(_ context.Context, request *wire.TranscriptList) wire.Payload {
	page, err := t.home().List(request.FromIndex)
	if err != nil {
		return &wire.TranscriptFailed{Refusal: *refusalOf(err, "transcript-read-failed")}
	}
	return page
}

// Tail answers transcript_tail.
func (t Transcripts) Tail(ctx context.Context, request *wire.TranscriptTail) wire.Payload {
	result, err := t.home().Tail(ctx, request.ProjectSlug, request.SessionID, request.FromOffset, p9.Value(request.Needle))
	if err != nil {
		return &wire.TranscriptFailed{Refusal: *refusalOf(err, "transcript-read-failed")}
	}
	return result
}

// Titles says what transcripts are about, but for those outside the roots: they are none of the hub's business.
func (t Transcripts) Titles(ctx context.Context, request link.Titles) (map[string]string, *api.Failure) {
	titles, secrets := map[string]string{}, mask.HostSecrets(t.Folders.Machine)
	for _, entry := range request.Transcripts {
		if ctx.Err() != nil {
			break
		}
		if title, cwd := t.titleOf(entry); title != "" {
			if _, outside := t.Folders.Check(cwd); outside == nil {
				titles[entry.SessionID] = text.Line(secrets.Mask(title), 200)
			}
		}
	}
	return titles, nil
}

// titleOf looks for a name at the file's end, where Claude repeats it, and else for the first prompt.
func (t Transcripts) titleOf(entry wire.TranscriptEntry) (title, cwd string) {
	const tailBytes = 32 << 10
	f, info, err := t.home().Open(entry.ProjectSlug, entry.SessionID)
	if err != nil {
		return "", ""
	}
	defer f.Close()
	for line, unread := range transcript.Lines(io.LimitReader(f, transcript.HeadBytes)) {
		if e, err := claude.ReadEntry(line); cmp.Or(unread, err) == nil {
			title, cwd = e.Topic(), cmp.Or(cwd, e.Cwd)
			if title != "" {
				break
			}
		}
	}
	for line, unread := range transcript.Lines(io.NewSectionReader(f, max(0, info.Size()-tailBytes), tailBytes)) {
		if e, err := claude.ReadEntry(line); cmp.Or(unread, err) == nil {
			title = cmp.Or(e.Title, title)
		}
	}
	return title, cwd
}

func refusalOf(err error, reason wire.Reason) *wire.Refusal {
	if errors.Is(err, transcript.ErrEscape) {
		reason = "transcript-path-escape"
	}
	return p9.Refusal(reason, "%s", text.Line(err.Error(), 1000))
}

// Deliver posts a transcript, up to the size that it had when it was opened.
func (t Transcripts) Deliver(ctx context.Context, request *wire.BulkRequest) wire.Payload {
	slug, id, ok := transcript.ParseWhat(request.What)
	if !ok {
		refusal := p9.Refusal("bulk-target-invalid", "%q is not %s.", text.Head(request.What, 100), transcript.What("SLUG", "SESSION"))
		return &wire.BulkFailed{Refusal: *refusal}
	}
	address, refusal := t.bulkTarget(request.PostURL)
	if refusal != nil {
		return &wire.BulkFailed{Refusal: *refusal}
	}
	failed := func(err error) wire.Payload {
		return &wire.BulkFailed{Refusal: *refusalOf(err, "bulk-delivery-failed")}
	}
	f, info, err := t.home().Open(slug, id)
	if err != nil {
		return failed(err)
	}
	defer f.Close()
	ctx, cancel := context.WithTimeout(ctx, pairing.TransferTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, http.NoBody)
	if err != nil {
		return failed(err)
	}
	from := min(request.FromOffset, info.Size())
	req.ContentLength = info.Size() - from
	if req.ContentLength > 0 {
		var body io.Reader = io.NewSectionReader(f, from, req.ContentLength)
		if !t.Unmasked() {
			body = mask.Transcript(mask.HostSecrets(t.Folders.Machine), body)
		}
		req.Body = io.NopCloser(body)
	}
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set("X-Delivery-Id", request.DeliveryID)
	resp, err := t.Hub.Post(req)
	if err != nil {
		return failed(err)
	}
	defer resp.Body.Close()
	return &wire.BulkDelivered{ByteCount: req.ContentLength, SizeBytes: new(info.Size()), MtimeMs: new(transcript.Mtime(info))}
}

// bulkTarget returns where a transcript and the credential may go: to the hub, and nowhere else.
func (t Transcripts) bulkTarget(postURL string) (string, *wire.Refusal) {
	controller := t.Settings.Current().ControllerURL
	// A reins hub sends a path, as it cannot know by which address this host reaches it.
	if controller == "" && strings.HasPrefix(postURL, "/") {
		postURL = strings.TrimRight(pairing.WebAddress(t.Hub.Hub), "/") + postURL
	}
	target, err := url.Parse(postURL)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return "", p9.Refusal("bulk-target-invalid", "%q is not a URL that starts with http:// or https://.", text.Head(postURL, 100))
	}
	if own, err := url.Parse(pairing.WebAddress(cmp.Or(controller, t.Hub.Hub))); err != nil || origin(own) != origin(target) {
		return "", p9.Refusal("bulk-target-not-controller", "%s is not the origin of this host's controller.", text.Head(origin(target), 100))
	}
	return postURL, nil
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}
