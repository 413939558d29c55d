package claude

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude/transcript"
	"github.com/reins/reins/internal/base/text"
)

// Outline is what only the whole of a transcript can say.
type Outline struct {
	Cwd, Title, Topic string
	Marks             []Mark
}

// Mark is an entry of the conversation, without its content.
type Mark struct {
	ID        string
	FromReins bool // a prompt that reins sent
	Opens     bool // a prompt that starts a turn
	At        time.Time
}

// ErrTooManyEntries refuses a transcript with more than [api.MaxTranscriptEntries].
var ErrTooManyEntries = errors.New("the transcript has too many entries")

// Survey reads a transcript's outline. It passes over damaged lines, which [Recall] counts.
func Survey(file io.Reader) (o Outline, err error) {
	for line, err := range transcript.Lines(file) {
		if err != nil && !errors.Is(err, transcript.ErrLongLine) {
			return o, err
		}
		e, err := ReadEntry(line)
		if err != nil {
			continue
		}
		o.Cwd, o.Title, o.Topic = cmp.Or(o.Cwd, e.Cwd), cmp.Or(e.Title, o.Title), cmp.Or(o.Topic, text.Head(e.Topic(), 1000))
		if e.ID == "" {
			continue
		}
		at, _ := time.Parse(time.RFC3339, e.At) // without one, it counts as old
		o.Marks = append(o.Marks, Mark{ID: e.ID, FromReins: e.Opens && FromReins(e.ID), Opens: e.Opens, At: at})
		if len(o.Marks) > api.MaxTranscriptEntries {
			return o, ErrTooManyEntries
		}
	}
	return o, nil
}

// Recalled is what one entry adds to a log.
type Recalled struct {
	ID     string // empty for a remark about the file
	Size   int    // of its line
	Events []api.Event
	Blobs  map[string][]byte // the big bodies that the events name
}

// Recall gives take each entry of a transcript but for the first skip, as the events that a run would have made of it.
// If lines among those are damaged, the last that it gives is a remark that says so.
func Recall(ctx context.Context, file io.Reader, cwd string, skip int, take func(Recalled) error) error {
	var (
		history          = History{Cwd: cwd}
		turns            Turns
		out              agent.Output // of the next entry that has an id
		entries, damaged int
	)
	for line, err := range transcript.Lines(file) {
		err = cmp.Or(ctx.Err(), err)
		if err != nil && !errors.Is(err, transcript.ErrLongLine) {
			return err
		}
		e, unreadable := ReadEntry(line)
		if unreadable != nil {
			if entries >= skip && (err != nil || len(bytes.TrimSpace(line)) > 0) {
				damaged++
			}
			continue
		}
		turns.Take(e, &out)
		if e.ID == "" {
			continue
		}
		history.Tell(e, line, &out) // of a skipped one too, whose call a later one may answer
		told := out
		out = agent.Output{}
		entries++
		if entries <= skip {
			continue
		}
		recalled := Recalled{ID: e.ID, Size: len(line), Blobs: told.Blobs}
		for _, report := range told.Reports {
			recalled.Events = append(recalled.Events, *report.Event)
		}
		if err := take(recalled); err != nil {
			return err
		}
	}
	if damaged == 0 || entries <= skip {
		return nil
	}
	return take(Recalled{Events: []api.Event{{
		Kind: api.EventNotice, Notice: &api.Notice{Code: "import_incomplete", Level: api.LevelWarning},
		Text: fmt.Sprintf("Lines of the transcript that are damaged or over %d MiB were left out: %d.", transcript.MaxLineBytes>>20, damaged),
	}}})
}
