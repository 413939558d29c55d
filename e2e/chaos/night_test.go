package chaos_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/checker"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/internal/testkit/standin"
)

// night is a queue that is kept filled, and a schedule for every minute, on two hosts with two places each.
type night struct {
	*work
	root  string
	tasks []api.Session
}

func TestNight(t *testing.T) {
	testkit.FullOnly(t)
	for _, engine := range []string{sqlite, postgres} {
		t.Run(engine, func(t *testing.T) {
			f, root := startHubs(t, engine, ""), t.TempDir()
			for i := range 2 {
				f.addHost(&host{Machine: rig.WithStandIn(t), name: fmt.Sprint("h", i), reboots: i == 1}, "--root", root, "--label", "night", "--max-sessions", "2")
			}
			f.awaitHosts()
			n := &night{work: &work{fleet: f, ctx: t.Context(), repeats: tally{}}, root: root}
			n.client, _ = n.signIn("desk")
			schedule, err := f.owner.CreateSchedule(n.ctx, api.NewSchedule{
				Name: "minutely", Cron: "* * * * *", Zone: "UTC", NoSandbox: true, NoWorktree: true,
				Task: api.ScheduledTask{Host: "h0", Cwd: root, Prompt: "work minutely say"},
			})
			testkit.Check(t, err)

			// The storms go on until there have been enough faults, and two occasions.
			count, second := 0, schedule.NextAt.Add(time.Minute+5*time.Second)
			done := f.shake(math.MaxInt, func() bool {
				count += 3 // a storm has that many, or more on average
				return (count < *faults || time.Now().Before(second)) && n.feed()
			})
			n.judgeSchedule(*schedule.NextAt)
			t.Logf("seed %d: %s", *seed, done)
			t.Logf("%d tasks: %s", len(n.tasks), n.judgeTasks())
		})
	}
}

// feed queues more tasks than there are places, once the last ones have left the queue.
func (n *night) feed() bool {
	testkit.Eventually(n.t, "the queue to move", func() bool {
		q, err := n.client.Queue(n.ctx, 100)
		return err == nil && len(q.Sessions) < 4
	})
	for range 3 {
		folder := filepath.Join(n.root, fmt.Sprint(len(n.tasks)))
		testkit.Check(n.t, os.Mkdir(folder, 0o700))
		req := api.NewSession{Host: "night", Cwd: folder, Queue: true, KeepGoing: true, Allow: []string{"note *"}, Prompt: "work t say own say"}
		s, err := insist(n.work, func(key api.WriteOption) (api.Session, error) { return n.client.CreateSession(n.ctx, req, key) })
		if !n.ok("queue a task", err) {
			return false
		}
		n.tasks = append(n.tasks, s)
	}
	return true
}

func (n *night) sessions() []api.Session {
	all, err := insist(n.work, func(api.WriteOption) ([]api.Session, error) { return n.client.Sessions(n.ctx, api.SessionQuery{}) })
	testkit.Check(n.t, err)
	return all
}

// judgeSchedule requires one session in each minute since the first occasion.
func (n *night) judgeSchedule(first time.Time) {
	last := time.Now().Truncate(time.Minute)
	var want, got []time.Time
	for at := first; !at.After(last); at = at.Add(time.Minute) {
		want = append(want, at)
	}
	testkit.Eventually(n.t, "the last occasion", func() bool {
		got = nil
		for _, s := range slices.Backward(n.sessions()) {
			if at := s.CreatedAt.Truncate(time.Minute); s.Schedule != "" && !at.After(last) {
				got = append(got, at)
			}
		}
		return slices.ContainsFunc(got, last.Equal)
	})
	testkit.Same(n.t, "the minutes of the schedule's sessions", got, want)
}

// judgeTasks holds each task's status to its agent's own record.
func (n *night) judgeTasks() tally {
	var all []api.Session
	testkit.Eventually(n.t, "every task to end", func() bool {
		all = slices.DeleteFunc(n.sessions(), func(s api.Session) bool { return s.Schedule != "" })
		return !slices.ContainsFunc(all, func(s api.Session) bool { return !atRest(s) })
	})
	testkit.Same(n.t, "sessions", len(all), len(n.tasks))
	outcomes := tally{}
	for _, s := range all {
		notes, err := checker.ReadNotes(filepath.Join(s.Cwd, standin.RecordFile))
		testkit.Check(n.t, err)
		noted := tally{}
		for _, note := range notes {
			noted[note.What]++
		}
		switch outcomes[string(s.Status)+" on "+s.HostName]++; {
		case noted["prompt"] > 1 || noted["ran"] > 1:
			n.t.Errorf("task %s was doubled: %s", s.ID, noted)
		case s.Failure == nil && noted["end"]+noted["carried on"] == 0:
			n.t.Errorf("task %s is %s, and its agent never finished: %s", s.ID, s.Status, noted)
		case s.Failure != nil && (s.HostName != "h1" || s.Failure.Code != api.NoticePromptFailed): // a reboot may lose a prompt's confirmation
			n.t.Errorf("task %s has failed on %s: %v", s.ID, s.HostName, s.Failure)
		}
		if noted["carried on"] > 0 {
			outcomes["carried on"]++
		}
	}
	return outcomes
}
