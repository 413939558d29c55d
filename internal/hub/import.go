package hub

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// importBatchBytes bounds both an import's memory and how long it holds up other writes.
const importBatchBytes = 512 << 10

// importTranscript returns the session that has a transcript, and how many entries it has gained.
func (h *Hub) importTranscript(ctx context.Context, c ledger.Caller, f hostFile) (session string, added int, err error) {
	// One at a time from a host, as two files may belong to one session.
	ctx, unlock, err := h.store.Lock(ctx, "import/"+f.host.ID)
	if err != nil {
		return "", 0, err
	}
	defer unlock()
	sessions, err := h.store.SessionsOn(f.host.ID)
	if err != nil {
		return "", 0, err
	}
	for _, s := range sessions {
		if s.AgentSession == f.SessionID && s.State != api.StateEnded { // reins itself holds it
			return s.ID, 0, nil
		}
	}
	// Before the transfer too, so that what is outside the roots stays on its host.
	if f.Cwd != nil {
		if err := h.mayImport(ctx, f, *f.Cwd); err != nil {
			return "", 0, err
		}
	}
	spool, err := os.CreateTemp(h.Spool, ".import-*")
	if err != nil {
		return "", 0, err
	}
	if os.Remove(spool.Name()) != nil { // at once where the system lets us, so that a crash leaves nothing
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer spool.Close()

	t := &ledger.Transcript{Host: f.host.ID, Conversation: f.SessionID, Plain: !h.speaksReins(f.host)}
	if t.Size, err = h.fetch(ctx, f, spool); err != nil {
		return "", 0, err
	}
	if err := survey(io.NewSectionReader(spool, 0, t.Size), t); err != nil {
		return "", 0, err
	}
	if err := h.mayImport(ctx, f, t.Cwd); err != nil {
		return "", 0, err
	}
	plan, err := h.ledger.PlanImport(t)
	if err == nil {
		added, err = h.copyHistory(ctx, c, io.NewSectionReader(spool, 0, t.Size), t, &plan)
	}
	return plan.Session, added, err
}

// mayImport asks whether the conversation could be resumed now.
func (h *Hub) mayImport(ctx context.Context, f hostFile, cwd string) error {
	_, err := callHost(ctx, h, f.host.ID, link.Check{Checkout: link.Checkout{Agent: claude.Name, Cwd: cwd}, Conversation: f.SessionID}, transcriptTime)
	return orOffline(err, f.host)
}

// survey fills in what only the whole file can say.
func survey(file io.Reader, t *ledger.Transcript) error {
	for line, err := range transcript.Lines(file) {
		if err != nil && !errors.Is(err, transcript.ErrLongLine) {
			return err
		}
		e, err := claude.ReadEntry(line)
		if err != nil {
			continue // the log will say so
		}
		t.Cwd, t.Title, t.Topic = cmp.Or(t.Cwd, e.Cwd), cmp.Or(e.Title, t.Title), cmp.Or(t.Topic, text.Head(e.Topic(), 1000))
		if e.ID == "" {
			continue
		}
		at, _ := time.Parse(time.RFC3339, e.At) // without one, it counts as old
		if t.Marks = append(t.Marks, ledger.Mark{ID: e.ID, Opens: e.Opens, At: at}); len(t.Marks) > api.MaxTranscriptEntries {
			return problem.New(api.CodeTooLarge, "A transcript may have %d entries at most.", api.MaxTranscriptEntries)
		}
	}
	if len(t.Marks) == 0 || t.Cwd == "" {
		return problem.New(agent.CodeConversationMissing, "That file holds no conversation that could be resumed.")
	}
	return nil
}

// copyHistory logs the entries that the plan finds missing, some at a time.
func (h *Hub) copyHistory(ctx context.Context, c ledger.Caller, file io.Reader, t *ledger.Transcript, plan *ledger.Plan) (added int, err error) {
	var (
		history              = claude.History{Cwd: t.Cwd}
		turns                claude.Turns
		out                  agent.Output // of the next entry that has an id
		batch                []ledger.Entry
		size, marks, damaged int
	)
	flush := func(last bool) error {
		n, err := h.ledger.Import(c, t, plan, batch, last)
		added, batch, size = added+n, nil, 0
		return err
	}
	for line, err := range transcript.Lines(file) {
		if err = cmp.Or(ctx.Err(), err); err != nil && !errors.Is(err, transcript.ErrLongLine) {
			return added, err
		}
		e, unreadable := claude.ReadEntry(line)
		if unreadable != nil && marks >= plan.From && (err != nil || len(bytes.TrimSpace(line)) > 0) {
			damaged++
		}
		if unreadable != nil {
			continue
		}
		if turns.Take(e, &out); e.ID == "" {
			continue
		}
		history.Tell(e, line, &out) // of an old one too, whose call a new one may answer
		told := out
		if out, marks = (agent.Output{}), marks+1; marks <= plan.From {
			continue
		}
		entry, err := h.keepEntry(e.ID, &told)
		if batch, size = append(batch, entry), size+len(line); err == nil && size >= importBatchBytes {
			err = flush(false)
		}
		if err != nil {
			return added, err
		}
	}
	if damaged > 0 && plan.From < marks {
		batch = append(batch, ledger.Entry{Events: []api.Event{{
			Kind: api.EventNotice, Notice: &api.Notice{Code: "import_incomplete", Level: api.LevelWarning},
			Text: fmt.Sprintf("Lines of the transcript that are damaged or over %d MiB were left out: %d.", transcript.MaxLineBytes>>20, damaged),
		}}})
	}
	err = flush(true)
	return added, err
}

// keepEntry stores an entry's big bodies. If their entry never follows, the sweep gets them.
func (h *Hub) keepEntry(id string, out *agent.Output) (ledger.Entry, error) {
	entry := ledger.Entry{ID: id}
	for _, report := range out.Reports {
		entry.Events = append(entry.Events, *report.Event)
	}
	for blob, data := range out.Blobs {
		if _, err := h.store.AddBlob(bytes.NewReader(data), mediaType(data), func(*store.Tx, api.Blob) error { return nil }); err != nil {
			return entry, err
		}
		entry.Blobs = append(entry.Blobs, blob)
	}
	return entry, nil
}
