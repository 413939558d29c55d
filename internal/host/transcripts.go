package host

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

func (h *Host) transcripts() transcript.Home { return transcript.Home(h.settings().AgentHome) }

func (h *Host) listTranscripts(request *wire.TranscriptList) wire.Payload {
	page, err := h.transcripts().List(request.FromIndex)
	if err != nil {
		return &wire.TranscriptFailed{Refusal: *unread(err, "transcript-read-failed")}
	}
	return page
}

func (h *Host) tailTranscript(ctx context.Context, request *wire.TranscriptTail) wire.Payload {
	result, err := h.transcripts().Tail(ctx, request.ProjectSlug, request.SessionID, request.FromOffset, protocol9.Value(request.Needle))
	if err != nil {
		return &wire.TranscriptFailed{Refusal: *unread(err, "transcript-read-failed")}
	}
	return result
}

// titles says what transcripts are about, but for those outside the roots: they are none of the hub's business.
func (h *Host) titles(ctx context.Context, entries []wire.TranscriptEntry) map[string]string {
	titles, secrets := map[string]string{}, secret.FromEnv(h.variables())
	for _, entry := range entries {
		if ctx.Err() != nil {
			break
		}
		if title, cwd := h.titleOf(entry); title != "" {
			if _, outside := h.checkFolder(cwd); outside == nil {
				titles[entry.SessionID] = text.Line(secrets.Mask(title), 200)
			}
		}
	}
	return titles
}

// titleOf looks for a name at the file's end, where Claude repeats it, and else for the first prompt.
func (h *Host) titleOf(entry wire.TranscriptEntry) (title, cwd string) {
	const tailBytes = 32 << 10
	f, info, err := h.transcripts().Open(entry.ProjectSlug, entry.SessionID)
	if err != nil {
		return "", ""
	}
	defer f.Close()
	for line, unread := range transcript.Lines(io.LimitReader(f, transcript.HeadBytes)) {
		if e, err := claude.ReadEntry(line); cmp.Or(unread, err) == nil {
			if title, cwd = e.Topic(), cmp.Or(cwd, e.Cwd); title != "" {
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

func unread(err error, reason wire.Reason) *wire.Refusal {
	if errors.Is(err, transcript.ErrEscape) {
		reason = "transcript-path-escape"
	}
	return protocol9.Refusal(reason, "%s", text.Line(err.Error(), 1000))
}

// deliverBulk posts a transcript, up to the size that it had when it was opened.
func (h *Host) deliverBulk(ctx context.Context, request *wire.BulkRequest) wire.Payload {
	slug, id, ok := transcript.ParseWhat(request.What)
	if !ok {
		return &wire.BulkFailed{Refusal: *protocol9.Refusal("bulk-target-invalid", "%q is not %s.", text.Head(request.What, 100), transcript.What("SLUG", "SESSION"))}
	}
	address, refusal := h.bulkTarget(request.PostURL)
	if refusal != nil {
		return &wire.BulkFailed{Refusal: *refusal}
	}
	failed := func(err error) wire.Payload { return &wire.BulkFailed{Refusal: *unread(err, "bulk-delivery-failed")} }
	f, info, err := h.transcripts().Open(slug, id)
	if err != nil {
		return failed(err)
	}
	defer f.Close()
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, http.NoBody)
	if err != nil {
		return failed(err)
	}
	from := min(request.FromOffset, info.Size())
	if req.ContentLength = info.Size() - from; req.ContentLength > 0 {
		var body io.Reader = io.NewSectionReader(f, from, req.ContentLength)
		if c := h.connection(); c == nil || !c.conn.Plain { // a plain controller gets the file as it is
			body = &maskedTranscript{secrets: secret.FromEnv(h.variables()), from: bufio.NewReader(body)}
		}
		req.Body = io.NopCloser(body)
	}
	req.Header.Set("Content-Type", "application/octet-stream")
	req.Header.Set("X-Delivery-Id", request.DeliveryID)
	resp, err := h.post(req)
	if err != nil {
		return failed(err)
	}
	defer resp.Body.Close()
	return &wire.BulkDelivered{ByteCount: req.ContentLength, SizeBytes: new(info.Size()), MtimeMs: new(transcript.Mtime(info))}
}

// bulkTarget returns where a transcript and the credential may go: to the hub, and nowhere else.
func (h *Host) bulkTarget(postURL string) (string, *wire.Refusal) {
	controller := h.settings().ControllerURL
	// A reins hub sends a path, as it cannot know by which address this host reaches it.
	if controller == "" && strings.HasPrefix(postURL, "/") {
		postURL = strings.TrimRight(WebAddress(h.Credential.Hub), "/") + postURL
	}
	target, err := url.Parse(postURL)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return "", protocol9.Refusal("bulk-target-invalid", "%q is not a URL that starts with http:// or https://.", text.Head(postURL, 100))
	}
	if own, err := url.Parse(WebAddress(cmp.Or(controller, h.Credential.Hub))); err != nil || origin(own) != origin(target) {
		return "", protocol9.Refusal("bulk-target-not-controller", "%s is not the origin of this host's controller.", text.Head(origin(target), 100))
	}
	return postURL, nil
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}
