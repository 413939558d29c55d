package chaos_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/checker"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// A call of `note own` meets no rule, so the agent itself asks.
const policy = `rule = [
  {action = "allow", tool = "shell", command = "` + checker.Free + `*"},
  {action = "deny", tool = "shell", command = "` + checker.Banned + `*"},
  {action = "ask", tool = "shell", command = "note held *"},
]`

var steps = []string{"say", "say", "say", "say", "free", "banned", "held", "own"}

// poison is for the stand-in alone: a line that is no message, and a call whose input nests as deeply as can be read.
var poison = []string{"junk", "deep"}

// work is the people of a run. They know the hub only through the balancer, and write down what it tells them.
type work struct {
	*fleet
	ctx     context.Context // ends the readers of streams, and whoever still repeats a request
	cancel  func()
	token   string
	client  *api.Client
	racers  map[string]*api.Client // by the token's name
	closing atomic.Bool

	prompters, others sync.WaitGroup

	mu       sync.Mutex
	sessions []*session
	racing   int
	answered map[*host]int // asks that were delivered
	repeats  tally
}

// session is under the work's mu.
type session struct {
	checker.Session
	host   *host
	rough  bool // it is stopped and killed, and its files may be damaged
	folder string
	now    api.Session // as its follower last heard
}

func startWork(f *fleet) *work {
	w := &work{fleet: f, racers: map[string]*api.Client{}, answered: map[*host]int{}, repeats: tally{}}
	w.ctx, w.cancel = context.WithCancel(f.t.Context())
	f.t.Cleanup(w.end)
	w.client, w.token = w.signIn("desk")
	for _, name := range []string{"ann", "bob", "cat"} {
		w.racers[name], _ = w.signIn(name)
	}
	_, err := f.owner.SetPolicy(w.ctx, api.NewPolicy{Text: policy})
	testkit.Check(f.t, err)

	f.victim = w.victim
	watching := make(chan struct{})
	w.others.Go(func() { w.watch(sync.OnceFunc(func() { close(watching) })) })
	<-watching
	for i, h := range f.hosts {
		for j, rough := range []bool{false, false, true} {
			if !h.real || j == 0 {
				random := mathrand.New(mathrand.NewPCG(*seed, uint64(1+3*i+j)))
				w.prompters.Go(func() { w.prompt(h, fmt.Sprintf("%ss%d", h.name, j), rough, random) })
			}
		}
	}
	return w
}

func (w *work) signIn(name string) (*api.Client, string) {
	token, err := w.owner.CreateToken(w.ctx, api.NewToken{Name: name})
	testkit.Check(w.t, err)
	c, err := api.NewClient("http://"+w.door.Addr, token.Secret)
	testkit.Check(w.t, err)
	c.HTTP.Transport = &http.Transport{DisableKeepAlives: true} // so each request meets the next replica
	return c, token.Secret
}

func (w *work) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

// await reports whether cond, which may read what mu guards, came to hold.
func (w *work) await(patience time.Duration, cond func() bool) (held bool) {
	for deadline := time.Now().Add(patience); w.ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if w.locked(func() { held = cond() }); held {
			break
		}
	}
	return held
}

// insist repeats a write with one key until the hub has said yes or no.
func insist[T any](w *work, write func(api.WriteOption) (T, error)) (T, error) {
	for key := api.WithKey(rand.Text()); ; time.Sleep(20 * time.Millisecond) {
		v, err := write(key)
		cause := "unreachable"
		if p, refused := errors.AsType[*api.Problem](err); err == nil || w.ctx.Err() != nil || refused && p.Status < http.StatusInternalServerError {
			return v, err
		} else if refused {
			cause = p.Code
		}
		w.locked(func() { w.repeats[cause]++ })
	}
}

func (w *work) ok(what string, err error) bool {
	if err != nil && w.ctx.Err() == nil {
		w.t.Errorf("%s: %v", what, err)
	}
	return err == nil
}

// prompt keeps a session busy. If rough, it also stops and kills the agent, and moves on to new sessions.
func (w *work) prompt(h *host, name string, rough bool, random *mathrand.Rand) {
	var s *session
	for n := 0; !w.closing.Load(); n++ {
		tag := fmt.Sprintf("%sp%d", name, n)
		if s == nil || rough && n%25 == 0 {
			if s != nil {
				w.stop(s)
			}
			if s = w.create(h, tag, rough); s == nil {
				return
			}
		}
		text := script(h, tag, random)
		p, err := insist(w, func(key api.WriteOption) (api.Prompt, error) {
			return w.client.Send(w.ctx, s.ID, api.NewPrompt{Text: text}, key)
		})
		if !w.ok("send "+tag, err) {
			return
		}
		w.locked(func() { s.Sent = append(s.Sent, checker.Prompt{ID: p.ID, Text: text}) })
		run := w.pace(s, p.Seq, random)
		if roll := random.IntN(10); rough && roll < 2 {
			time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
			if roll == 0 {
				w.stop(s)
			} else {
				rig.SignalRun(run, syscall.SIGKILL)
			}
		}
	}
}

// pace returns a session's run once it has room for the next prompt or, now and then, once it is at rest and has
// a status to be judged by. A turn that has failed is resumed, or is left for the next prompt to release its queue.
func (w *work) pace(s *session, after int64, random *mathrand.Rand) (run string) {
	for rests := random.IntN(4) == 0; ; {
		var now api.Session
		w.await(time.Hour, func() bool {
			now = s.now
			return w.closing.Load() || now.LastSeq >= after && (atRest(now) || !rests && now.QueuedPrompts < 2)
		})
		if w.closing.Load() || now.Status != api.StatusFailed || now.HeldPrompts < 2 && random.IntN(3) == 0 {
			return now.Run
		}
		if after = w.resume(s); after == 0 {
			return now.Run
		}
	}
}

func atRest(s api.Session) bool {
	return slices.Contains([]api.Status{api.StatusDone, api.StatusFailed, api.StatusStopped}, s.Status)
}

// resume returns the seq of the session's next event, or 0 if there was nothing to carry on.
func (w *work) resume(s *session) int64 {
	now, err := insist(w, func(key api.WriteOption) (api.Session, error) { return w.client.Resume(w.ctx, s.ID, key) })
	if !w.ok("resume "+s.ID, err) || atRest(now) {
		return 0
	}
	return now.LastSeq + 1
}

// script returns a prompt that makes either agent take some steps.
func script(h *host, tag string, random *mathrand.Rand) string {
	words, replies := []string{"work", tag}, []model.Step{nil}
	for i := range 2 + random.IntN(10) {
		step, name, reply := steps[random.IntN(len(steps))], fmt.Sprintf("%s.%d", tag, i), &replies[len(replies)-1]
		if !h.real && random.IntN(20) == 0 {
			step = poison[random.IntN(len(poison))]
		}
		if random.IntN(40) == 0 {
			step = "fail"
		}
		if words = append(words, step); step == "fail" {
			*reply = append(*reply, model.StatusOnce(http.StatusBadRequest))
		} else if step == "say" {
			*reply = append(*reply, model.Text(name))
		} else {
			*reply = append(*reply, model.Tool("Bash", map[string]any{"command": "note " + step + " " + name}))
			replies = append(replies, nil)
		}
	}
	if h.real {
		last := &replies[len(replies)-1]
		*last = append(*last, model.Text(tag+checker.LastWords))
		words = append(words, h.Model.Script(replies...))
	}
	return strings.Join(words, " ")
}

func (w *work) create(h *host, name string, rough bool) *session {
	s := &session{host: h, rough: rough, folder: filepath.Join(h.Work, name)}
	if !w.ok("make a folder", os.Mkdir(s.folder, 0o700)) {
		return nil
	}
	made, err := insist(w, func(key api.WriteOption) (api.Session, error) {
		return w.client.CreateSession(w.ctx, api.NewSession{Host: h.name, Cwd: s.folder, Title: name}, key)
	})
	if !w.ok("create "+name, err) {
		return nil
	}
	s.Session = checker.Session{ID: made.ID, Disturbed: rough || h.reboots, Rebooted: h.reboots, Answers: map[string][]checker.Reply{}}
	w.locked(func() { w.sessions = append(w.sessions, s) })
	w.others.Go(func() { w.follow(s) })
	return s
}

// victim returns the run of a host's newest rough session, which may then lose output; or "".
func (w *work) victim(h *host) (run string) {
	w.locked(func() {
		for _, s := range slices.Backward(w.sessions) {
			if s.host == h && s.rough {
				s.Damaged, run = true, s.now.Run
				return
			}
		}
	})
	return run
}

func (w *work) stop(s *session) api.Session {
	now, err := insist(w, func(key api.WriteOption) (api.Session, error) { return w.client.Stop(w.ctx, s.ID, key) })
	w.ok("stop "+s.ID, err)
	return now
}

func (w *work) follow(s *session) {
	for u, err := range w.client.Follow(w.ctx, s.ID, api.FollowOptions{Reconnect: api.Reconnect{Wait: true}}) {
		if !w.ok("follow "+s.ID, err) {
			return
		}
		w.locked(func() {
			if u.Session != nil {
				if s.now = *u.Session; s.now.Status == api.StatusDone {
					s.Done = append(s.Done, s.now.LastSeq)
				}
			} else if u.Event != nil {
				var ev checker.Event
				doc, err := json.Marshal(u.Event)
				w.ok("keep an event", errors.Join(err, json.Unmarshal(doc, &ev)))
				if s.Streamed = append(s.Streamed, ev); ev.Ask.State == string(api.AskDelivered) {
					w.answered[s.host]++
				}
			}
		})
	}
}

// watch learns of asks from the stream over all sessions alone, so one that is left out there is never answered.
func (w *work) watch(ready func()) {
	defer ready()
	seen, random := map[string]bool{}, mathrand.New(mathrand.NewPCG(*seed, 100))
	for c, err := range w.client.Watch(w.ctx, api.WatchOptions{}) {
		if ready(); !w.ok("watch", err) {
			return
		}
		if c.Ask == nil || c.Ask.State != api.AskOpen || seen[c.Ask.ID] {
			continue
		}
		seen[c.Ask.ID] = true
		for name := range w.racers {
			answer := api.Answer{Decision: api.Allow}
			if random.IntN(2) == 0 {
				answer = api.Answer{Decision: api.Deny, Message: "says " + name}
			}
			w.locked(func() { w.racing++ })
			w.others.Go(func() { w.race(name, c.Ask, answer) })
		}
	}
}

func (w *work) race(name string, ask *api.Ask, answer api.Answer) {
	_, err := insist(w, func(key api.WriteOption) (api.Ask, error) { return w.racers[name].Answer(w.ctx, ask.ID, answer, key) })
	if p, refused := errors.AsType[*api.Problem](err); !refused || p.Code != api.CodeAskSettled {
		w.ok("answer "+ask.ID, err)
	}
	reply := checker.Reply{Device: name, Answer: checker.Answer{Decision: string(answer.Decision), Message: answer.Message}, Won: err == nil}
	w.locked(func() {
		w.racing--
		if i := slices.IndexFunc(w.sessions, func(s *session) bool { return s.ID == ask.Session }); i >= 0 {
			w.sessions[i].Answers[ask.ID] = append(w.sessions[i].Answers[ask.ID], reply)
		}
	})
}

// advance reports whether an answer got through to an agent on every host.
func (w *work) advance() bool {
	w.locked(func() { clear(w.answered) })
	if !w.await(testkit.Patience, func() bool { return len(w.answered) == len(w.hosts) }) {
		w.stuck("the work does not advance")
		return false
	}
	return true
}

func (w *work) stuck(what string) {
	w.t.Error(what)
	w.locked(func() {
		for _, s := range w.sessions {
			if now := s.now; now.State != api.StateEnded {
				w.t.Logf("%s (%s) is %s and %s, with %d prompts and %d asks; its host is online: %v. Last: %+v",
					now.Title, s.ID, now.Status, now.State, now.QueuedPrompts, now.OpenAsks, now.HostOnline, s.Streamed[max(0, len(s.Streamed)-3):])
			}
		}
	})
}

// finish lets all that has begun come to its end, and stops the agents.
func (w *work) finish() {
	defer w.end()
	defer time.AfterFunc(3*testkit.Patience, w.cancel).Stop()
	w.closing.Store(true)
	w.prompters.Wait()
	all := func(what string, cond func(*session) bool) {
		if !w.await(testkit.Patience, func() bool {
			return w.racing == 0 && !slices.ContainsFunc(w.sessions, func(s *session) bool { return !cond(s) })
		}) {
			w.stuck("not every session " + what)
		}
	}
	// Each resume lets at least one held prompt through, but its turn may fail too.
	for after, held := map[*session]int64{}, true; held && !w.t.Failed(); {
		all("comes to rest", func(s *session) bool {
			heard := slices.ContainsFunc(s.Streamed, func(ev checker.Event) bool {
				return ev.Prompt.ID == s.Sent[len(s.Sent)-1].ID && ev.Seq <= s.now.LastSeq
			})
			return heard && s.now.LastSeq >= after[s] && s.now.QueuedPrompts == s.now.HeldPrompts && atRest(s.now)
		})
		var holding []*session
		w.locked(func() {
			holding = slices.DeleteFunc(slices.Clone(w.sessions), func(s *session) bool { return s.now.HeldPrompts == 0 })
		})
		for _, s := range holding {
			after[s] = w.resume(s)
		}
		held = len(holding) > 0
	}
	last := map[*session]int64{}
	for _, s := range w.sessions {
		last[s] = w.stop(s).LastSeq
	}
	all("ends", func(s *session) bool { return s.now.State == api.StateEnded && s.now.LastSeq >= last[s] })
}

func (w *work) end() {
	w.closing.Store(true)
	w.cancel()
	w.prompters.Wait()
	w.others.Wait()
}
