package hub

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

func said(text string) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: text}}
}

func (s *stage) write(run string, seq int, report string) {
	frame := fmt.Sprintf(`{"frame":"session","sessionId":%q,"seq":%d,"at":"x","payload":{"kind":"reins_output","reports":[%s]}}`, run, seq, report)
	testkit.Must(0, s.host.Write(s.ctx, []byte(frame)))
}

var badReports = map[string]string{
	"too deep to read": `{"event":{"kind":"tool_call","tool":{"input":` + strings.Repeat("[", 9996) + strings.Repeat("]", 9996) + `}}}`,
	"too many values":  `{"event":{"images":[` + strings.Repeat("{},", 500_000) + `{}]}}`,
	"of another type":  `{"event":{"kind":7}}`,
	"not to be stored": `{"event":{"kind":"message","at":"9999-12-31T23:59:59-23:00"}}`,
}

func TestLink_ARefusedFrameFailsItsRunAndKeepsTheLink(t *testing.T) {
	t.Parallel()
	for name, report := range badReports {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, api.Terminal{})
			s.dial(link.CapabilityDisown)
			other := s.addSession()
			otherRun := testkit.Must(s.store.Session(other)).Run

			s.write(s.run, 1, `{"event":{"kind":"message","text":"before"}}`)
			s.write(s.run, 2, report)
			s.write(s.run, 3, `{"event":{"kind":"message","text":"after"}}`)
			testkit.Same(t, "the run to end", await[*link.Disown](s).Run, s.run)
			s.write(otherRun, 1, `{"event":{"kind":"message","text":"unharmed"}}`)
			testkit.Eventually(t, "the other run's frame", func() bool { return testkit.Must(s.store.Session(other)).LastMessage == "unharmed" })

			failed := testkit.Must(s.store.Session(s.session))
			testkit.Same(t, "the session", []any{failed.Status, failed.Failure.Code, failed.LastMessage}, []any{api.StatusFailed, "frame_refused", "before"})
		})
	}
}

func TestLink_AnOlderHostLearnsOfARefusedFrameFromTheWelcome(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	s.write(s.run, 1, badReports["too deep to read"])
	for err := error(nil); err == nil; {
		_, err = s.host.Read(s.ctx)
	}
	testkit.Same(t, "the runs that carry on", len(s.dial().Cursors), 0)
	testkit.Same(t, "the failure", testkit.Must(s.store.Session(s.session)).Failure.Code, "frame_refused")
}

// stalledClient takes nothing until it leaves.
type stalledClient struct {
	httptest.ResponseRecorder
	ctx     context.Context
	stalled func()
}

func (c *stalledClient) Write([]byte) (int, error) {
	c.stalled()
	<-c.ctx.Done()
	return 0, c.ctx.Err()
}

// stall returns once n requests wait for their clients. They end with the test.
func (s *stage) stall(routes http.Handler, n int, path string) {
	var stalled, served sync.WaitGroup
	ctx, cancel := context.WithCancel(s.ctx)
	s.t.Cleanup(func() { cancel(); served.Wait() })
	for range n {
		stalled.Add(1)
		served.Go(func() {
			r := httptest.NewRequestWithContext(ctx, http.MethodGet, s.URL+httpapi.Prefix+path, nil)
			r.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Accept": {"text/event-stream"}}
			routes.ServeHTTP(&stalledClient{ctx: ctx, stalled: sync.OnceFunc(stalled.Done)}, r)
		})
	}
	stalled.Wait()
}

func liveBytes() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestStream_AStalledOneHoldsUnderAMebibyte(t *testing.T) {
	const streams = 40
	s := newStage(t, api.Terminal{})
	longest := said(strings.Repeat("\x01", api.MaxPromptBytes/2))
	longest.Event.Native = `{"a":"<"}`
	s.report(longest)
	for i := range 40 {
		tool := &api.Tool{Command: strings.Repeat("x", 60<<10)}
		s.report(agent.Report{Event: &api.Event{Kind: api.EventAsk, Native: tool.Command, Ask: &api.Ask{ID: fmt.Sprint(i), Kind: api.AskPermission, Tool: tool}}})
	}
	routes, log := s.api, "/sessions/"+s.session+"/events"
	for _, path := range []string{log, log + "?after=1&native=true", "/events?after=0"} {
		before := liveBytes()
		s.stall(routes, streams, path)
		for range 100 {
			s.notes.deltas.Publish(s.session, []api.Delta{{Text: strings.Repeat("x", 120<<10)}})
		}
		// The heap is the whole process's, so it also has what the search index works on for a moment.
		testkit.Eventually(t, "each stalled stream of "+path+" to hold under 1 MiB", func() bool { return (liveBytes()-before)/streams < 1<<20 })
	}

	// What is read in parts arrives whole.
	for update, err := range s.client.Follow(s.ctx, s.session, api.FollowOptions{Native: true}) {
		if testkit.Check(t, err); update.Event != nil && update.Event.Kind == api.EventMessage {
			testkit.Same(t, "the long event", update.Event.Text == longest.Event.Text && update.Event.Native == longest.Event.Native, true)
			break
		}
	}
}

func TestQuota_LimitsTheStreamsOfOneToken(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	s.stall(s.api, httpapi.MaxStreams, "/events")
	first := func(c *api.Client) error {
		for _, err := range c.Watch(s.ctx, api.WatchOptions{}) {
			return err
		}
		return nil
	}
	if p, ok := errors.AsType[*api.Problem](first(s.client)); !ok || p.Code != api.CodeRateLimited {
		t.Errorf("one more stream got %v", p)
	}
	other := testkit.Must(s.client.CreateToken(s.ctx, api.NewToken{Name: "other"}))
	testkit.Check(t, first(testkit.Must(api.NewClient(s.URL, other.Secret))))
}

func TestQuota_StalledPagesHoldUpOnlyTheirRoute(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	s.stall(s.api, httpapi.MaxHeavy, "/sessions")
	brief, cancel := context.WithTimeout(s.ctx, 100*time.Millisecond)
	defer cancel()
	if _, err := s.client.Sessions(brief, api.SessionQuery{}); err == nil {
		t.Error("one more page did not wait")
	}
	testkit.Must(s.client.Hosts(s.ctx))
	testkit.Must(s.client.Stop(s.ctx, s.session))
}

func TestRequest_OfTooManyValuesIsRefusedUnparsed(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	_, err := s.client.Send(s.ctx, s.session, api.NewPrompt{Attachments: make([]api.Attachment, 50_000)})
	if p, ok := errors.AsType[*api.Problem](err); !ok || p.Code != api.CodeTooLarge || !strings.Contains(p.Detail, "values") {
		t.Errorf("got %.300v", err)
	}
	testkit.Must(s.client.Upload(s.ctx, []byte(testkit.Arrays(200_000))))
}

func TestReports_CannotSwellASession(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{})
	long := strings.Repeat("x", 1<<20)
	s.report(agent.Report{Facts: &agent.Facts{Model: long, Conversation: long}})
	s.report(agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: api.StateWorking, Activity: &api.Activity{Name: long}}}})
	s.report(agent.Report{Failure: &api.Failure{Message: long}})
	if size := len(testkit.Must(json.Marshal(testkit.Must(s.store.Session(s.session))))); size > 64<<10 {
		t.Errorf("the session has %d KiB", size>>10)
	}

	var asks []string
	for i := range 1001 {
		asks = append(asks, fmt.Sprintf(`{"event":{"kind":"ask","ask":{"id":"%d"}}}`, i))
	}
	s.write(s.run, int(s.seq+1), strings.Join(asks, ","))
	testkit.Eventually(t, "the run to end", func() bool { return testkit.Must(s.store.Run(s.run)).Ended })
	testkit.Same(t, "the cause is named", strings.Contains(testkit.Must(s.store.Session(s.session)).Failure.Message, "1000 asks"), true)
}

func TestLink_AFailingDatabaseEndsNoRun(t *testing.T) {
	t.Parallel()
	if pg.Chosen() {
		t.Skip("its trigger is SQLite's")
	}
	s := newStage(t, api.Terminal{})
	s.dial(link.CapabilityDisown)
	db := testkit.Must(sql.Open("sqlite", s.opts.DB+"?_pragma=busy_timeout(10000)"))
	defer db.Close()
	// As under a quota that is nearly used up: the frame does not fit, but the few words that end a run would.
	testkit.Must(db.Exec(`CREATE TRIGGER failing BEFORE INSERT ON events WHEN length(NEW.doc) > 10000 BEGIN SELECT json('{'); END`))
	long := `{"event":{"kind":"message","text":"` + strings.Repeat("x", 20_000) + `"}}`
	s.write(s.run, 1, long)
	for frame, err := s.host.Read(s.ctx); err == nil; frame, err = s.host.Read(s.ctx) {
		if _, ended := frame.Payload.(*link.Disown); ended {
			t.Fatal("the run was ended")
		}
	}

	testkit.Must(db.Exec(`DROP TRIGGER failing`))
	s.dial(link.CapabilityDisown)
	s.write(s.run, 1, long)
	testkit.Eventually(t, "the frame", func() bool { return testkit.Must(s.store.Run(s.run)).Received == 1 })
	testkit.Same(t, "the run has ended", testkit.Must(s.store.Run(s.run)).Ended, false)
}

func TestChore_ThatPanicsIsStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, starts := chores{log: slog.New(slog.DiscardHandler)}, 0
		c.keepDoing(t.Context(), "test", func(context.Context) {
			if starts++; starts < 3 {
				panic("a bad row")
			}
		})
		testkit.Same(t, "starts", starts, 3)
	})
}

// newBusyStage has a store whose line of writes is hardly ever empty.
func newBusyStage(t *testing.T) *stage {
	s := newStage(t, api.Terminal{})
	var (
		writers sync.WaitGroup
		over    atomic.Bool
	)
	t.Cleanup(func() { over.Store(true); writers.Wait() })
	for range 16 {
		writers.Go(func() {
			for !over.Load() {
				testkit.Must(0, s.store.WriteSmall(func(*store.Tx) error { return nil }))
			}
		})
	}
	return s
}

// acknowledgesEach sends some messages, each once the one before is acknowledged.
func acknowledgesEach(s *stage, text string) {
	before := testkit.Must(s.store.Session(s.session)).LastSeq
	for n := range int64(4) {
		s.report(agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: text}})
		testkit.Same(s.t, "events stored at the acknowledgement", testkit.Must(s.store.Session(s.session)).LastSeq, before+n+1)
	}
}

func TestAcks_ABusyHubStillAcknowledgesALoneFrame(t *testing.T) {
	t.Parallel()
	acknowledgesEach(newBusyStage(t), "alone")
}
