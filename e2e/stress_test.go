package e2e_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

var (
	stressSeeds  = flag.Int("stress.seeds", 1, "how many seeds TestStress tries")
	stressClaude = flag.Bool("stress.claude", false, "run TestStress with the real Claude Code, which also asks")
)

// Commands and kills cross in a seeded order. Whatever the timing, every prompt
// is settled, no turn is doubled, and every session comes to rest and works again.
func TestStress(t *testing.T) {
	t.Parallel()
	for seed := range *stressSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &stress{rand: rand.New(rand.NewPCG(uint64(seed), 0)), pace: 30 * time.Millisecond, sent: map[string]int{}}
			if *stressClaude {
				s.split, s.pace = startSplit(rig.New(t)), 400*time.Millisecond
			} else {
				s.split = startSplit(rig.WithStandIn(t))
			}
			for range 3 {
				s.sessions = append(s.sessions, s.create())
			}
			for range 200 {
				s.step()
				time.Sleep(time.Duration(s.rand.Int64N(int64(s.pace)))) // varies the crossings; nothing waits on it
			}
			s.hostUp()
			for _, id := range s.sessions {
				s.verify(id)
			}
			s.AwaitNoRuns()
		})
	}
}

type stress struct {
	*split
	rand     *rand.Rand
	pace     time.Duration
	sessions []string
	sent     map[string]int // prompts accepted, by session
	restart  func()         // set while the host is down
}

func (s *stress) create() string {
	session, err := s.Client().CreateSession(s.T.Context(), api.NewSession{Cwd: s.Work})
	testkit.Check(s.T, err)
	return session.ID
}

func (s *stress) hostUp() {
	if s.restart != nil {
		s.restart()
		s.restart = nil
	}
}

func (s *stress) step() {
	c, ctx := s.Client(), s.T.Context()
	i := s.rand.IntN(len(s.sessions))
	id := s.sessions[i]
	var err error
	switch n := s.rand.IntN(100); {
	case n < 35:
		prompt := api.NewPrompt{Text: "go 5 4 0", Delivery: []api.Delivery{api.DeliveryQueue, api.DeliverySteer, api.DeliveryInterrupt}[n%3]}
		if *stressClaude {
			prompt.Text = s.Model.Script(model.Reply(shellCall(fmt.Sprintf("echo %d >> ran", s.rand.Int64()))))
		}
		_, err = c.Send(ctx, id, prompt)
		s.sent[id]++
	case n < 45:
		_, err = c.Cancel(ctx, id)
	case n < 52:
		_, err = c.Stop(ctx, id)
	case n < 59:
		_, err = c.Resume(ctx, id)
	case n < 65:
		_, err = c.UpdateSession(ctx, id, api.SessionUpdate{Settings: api.Settings{Effort: []string{"low", "high"}[n%2]}})
	case n < 76:
		s.allow(id)
	case n < 81:
		rig.SignalRun(s.Session(id).Run, syscall.SIGKILL)
	case n < 83:
		s.kill("hub")()
	case s.restart != nil:
		s.hostUp()
	case n < 88:
		s.restart = s.kill("host")
	case n < 90:
		s.AwaitOnline(true)
		err = c.RemoveSession(ctx, id, api.RemoveOptions{Force: true})
		s.sessions[i] = s.create()
	}
	testkit.Check(s.T, err)
}

func (s *stress) allow(id string) {
	asks, err := s.Client().Asks(s.T.Context(), api.AskQuery{Session: id})
	testkit.Check(s.T, err)
	for _, ask := range asks {
		_, err := s.Client().Answer(s.T.Context(), ask.ID, api.Answer{Decision: api.Allow})
		if p, ok := errors.AsType[*api.Problem](err); !ok || p.Code != api.CodeAskSettled {
			testkit.Check(s.T, err)
		}
	}
}

// rest returns the session once nothing is left to happen.
func (s *stress) rest(id string) (now api.Session) {
	testkit.Eventually(s.T, "session "+id+" to come to rest", func() bool {
		s.allow(id)
		now = s.Session(id)
		return now.Pending == nil && now.QueuedPrompts == now.HeldPrompts && slices.Contains([]api.Status{api.StatusDone, api.StatusFailed, api.StatusStopped}, now.Status)
	})
	return now
}

func (s *stress) verify(id string) {
	t := s.T
	defer func() {
		if t.Failed() {
			log := s.Reins("logs", id, "--json").Stdout
			t.Logf("%s\n%s", s.Reins("show", id, "--json").Stdout, log[max(0, len(log)-8000):])
		}
	}()
	s.rest(id)
	s.Must("stop", id)
	testkit.Eventually(t, "the run to end", func() bool { return s.Session(id).State == api.StateEnded })
	s.Must("send", id, "once more")
	testkit.Same(t, "the status after one more prompt", s.rest(id).Status, api.StatusDone)
	s.Must("stop", id)

	prompts, err := s.Client().Prompts(t.Context(), id, api.PromptQuery{})
	testkit.Check(t, err)
	own := slices.DeleteFunc(slices.Clone(prompts), func(p api.Prompt) bool { return p.By == "reins" })
	testkit.Same(t, "prompts, less those of resumes", len(own), s.sent[id]+1)
	settled := map[string]int{}
	for _, ev := range s.Events(id, api.EventNotice) {
		if ev.Prompt != nil {
			settled[ev.Prompt.ID]++
		}
	}
	delivered := 0
	for _, p := range prompts {
		testkit.Same(t, "times that prompt "+p.ID+" was settled", settled[p.ID], 1)
		if p.State == api.PromptDelivered {
			delivered++
		}
	}
	turns, seen := 0, map[string]bool{}
	for _, text := range s.Texts(id, api.EventMessage) {
		if strings.HasPrefix(text, "TICK_0_") {
			turns++
		}
		if text != "ok" && seen[text] {
			t.Errorf("%s is in the log twice", text)
		}
		seen[text] = true
	}
	if turns >= delivered {
		t.Errorf("%d turns and the last, for %d delivered prompts", turns, delivered)
	}
	ran := strings.Fields(s.ReadFile("work/ran"))
	slices.Sort(ran)
	testkit.Same(t, "commands that ran, less repeats", len(slices.Compact(slices.Clone(ran))), len(ran))
	t.Logf("%s: %d of %d prompts delivered, %d commands ran", id, delivered, len(prompts), len(ran))
}
