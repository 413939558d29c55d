package imports

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// importBatchBytes bounds both an import's memory and how long it holds up other writes.
const importBatchBytes = 512 << 10

// Importer copies transcripts into the log.
type Importer struct {
	Ledger     ledger.Imports
	Deliveries *Deliveries
	Spool      string // a folder for files that last as long as a request
}

// Import returns the session that has a transcript, and how many entries it has gained.
func (im Importer) Import(ctx context.Context, c ledger.Caller, f File) (session string, added int, err error) {
	// One at a time from a host, as two files may belong to one session.
	ctx, unlock, err := im.Ledger.Store.Lock(ctx, "import/"+f.host.ID)
	if err != nil {
		return "", 0, err
	}
	defer unlock()
	sessions, err := im.Ledger.Store.SessionsWith(f.host.ID, f.SessionID)
	if err != nil {
		return "", 0, err
	}
	for _, s := range sessions {
		if s.State != api.StateEnded { // reins itself holds it
			return s.ID, 0, nil
		}
	}
	// Before the transfer too, so that what is outside the roots stays on its host.
	if f.Cwd != nil {
		if err := f.checkResumable(ctx, c, *f.Cwd); err != nil {
			return "", 0, err
		}
	}
	spool, err := os.CreateTemp(im.Spool, ".import-*")
	if err != nil {
		return "", 0, err
	}
	if os.Remove(spool.Name()) != nil { // at once where the system lets us, so that a crash leaves nothing
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer spool.Close()

	t := &ledger.Transcript{Host: f.host.ID, Conversation: f.SessionID, Agent: claude.Name}
	if t.Size, err = im.Deliveries.fetch(ctx, f, spool); err != nil {
		return "", 0, err
	}
	if err := survey(io.NewSectionReader(spool, 0, t.Size), t); err != nil {
		return "", 0, err
	}
	if err := f.checkResumable(ctx, c, t.Cwd); err != nil {
		return "", 0, err
	}
	plan, err := im.Ledger.PlanImport(t)
	if err == nil {
		added, err = im.copyHistory(ctx, c, io.NewSectionReader(spool, 0, t.Size), t, &plan)
	}
	return plan.Session, added, err
}

// checkResumable asks the host whether the conversation could be resumed now.
func (f File) checkResumable(ctx context.Context, c ledger.Caller, cwd string) error {
	confined, err := ledger.Confine(f.host, api.Confinement{}, c.IsGuest())
	if err != nil {
		return err
	}
	checkout := link.Checkout{Agent: claude.Name, Cwd: cwd, Confinement: confined.Confinement}
	_, err = hostlink.Ask(ctx, f.links, f.host.ID, link.Check{Checkout: checkout, Conversation: f.SessionID, Guest: confined.Guest}, transcriptTime)
	return err
}

// survey fills in what only the whole file can say.
func survey(file io.Reader, t *ledger.Transcript) error {
	outline, err := claude.Survey(file)
	switch {
	case errors.Is(err, claude.ErrTooManyEntries):
		return problem.New(api.CodeTooLarge, "A transcript may have %d entries at most.", api.MaxTranscriptEntries)
	case err != nil:
		return err
	case len(outline.Marks) == 0 || outline.Cwd == "":
		return problem.New(agent.CodeConversationMissing, "That file holds no conversation that could be resumed.")
	}
	t.Cwd, t.Title, t.Topic = outline.Cwd, outline.Title, outline.Topic
	t.Marks = make([]ledger.Mark, len(outline.Marks))
	for i, mark := range outline.Marks {
		t.Marks[i] = ledger.Mark(mark)
	}
	return nil
}

// copyHistory logs the entries that the plan finds missing, some at a time.
func (im Importer) copyHistory(ctx context.Context, c ledger.Caller, file io.Reader, t *ledger.Transcript, plan *ledger.Plan) (int, error) {
	var (
		batch       []ledger.Entry
		size, added int
	)
	flush := func(last bool) error {
		n, err := im.Ledger.Import(c, t, plan, batch, last)
		added, batch, size = added+n, nil, 0
		return err
	}
	err := claude.Recall(ctx, file, t.Cwd, plan.From, func(recalled claude.Recalled) error {
		entry, err := im.keepBlobs(recalled)
		batch, size = append(batch, entry), size+recalled.Size
		if err == nil && size >= importBatchBytes {
			return flush(false)
		}
		return err
	})
	if err == nil {
		err = flush(true)
	}
	return added, err
}

// keepBlobs stores an entry's big bodies. If their entry never follows, the sweep gets them.
func (im Importer) keepBlobs(recalled claude.Recalled) (ledger.Entry, error) {
	entry := ledger.Entry{ID: recalled.ID, Events: recalled.Events}
	unused := func(*store.Tx, api.Blob) error { return nil }
	for blob, data := range recalled.Blobs {
		if _, err := im.Ledger.Store.AddBlob(bytes.NewReader(data), ledger.MediaType(data), unused); err != nil {
			return entry, err
		}
		entry.Blobs = append(entry.Blobs, blob)
	}
	return entry, nil
}
