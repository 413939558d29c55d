package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// parked returns the session once it is, and checks that no process of it is left.
func (d desk) parked(id string) (s api.Session) {
	d.T.Helper()
	testkit.Eventually(d.T, "the session to be parked", func() bool {
		s = d.Session(id)
		return s.Parked && s.Status == api.StatusDone && s.Pending == nil
	})
	d.same("its processes", len(testkit.Must(proc.WithEnv(keeper.EnvRun+"="+s.Run))), 0)
	d.same("its keeper lives", keeper.Alive(filepath.Join(d.Home, ".reins", "runs", s.Run)), false)
	return s
}

func TestParking_EachAgentWakesWithItsConversation(t *testing.T) {
	t.Parallel()
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			d := newDesk(t)
			s.install(d.Machine)
			d.WriteFile(".reins/config.toml", "[host]\npark_after = \"100ms\"\n")
			d.Up()
			d.script(d.Work, "git commit -q --allow-empty -m first")
			flags := map[string][]string{
				"claude": {"--model", "claude-sonnet-5", "--effort", "low", "--append-system-prompt", "HOUSE-RULE"},
				"codex":  {"--effort", "low", "--append-system-prompt", "HOUSE-RULE"},
			}[s.name]
			id := d.member("rev", append(flags, "--agent", s.name, "--role", "reviewer", "--mode", "acceptEdits", "--worktree", "side", "OPENING")...)
			first, before := d.last(), d.parked(id)
			rig.Contains(t, d.Must("show", id), "Parked")
			d.same("its presence", rig.JSON[[]api.Member](d.Machine, "roster")[0].Presence, api.PresenceIdle)

			woken := d.turn(id, "AGAIN")
			d.sent(woken, 1, "OPENING", "AGAIN")
			for _, part := range []string{"HOUSE-RULE", `"effort":"low"`, first.Model} {
				d.same("the model is sent "+part, strings.Contains(string(woken.Body), part), strings.Contains(string(first.Body), part))
			}
			after := d.parked(id)
			d.same("what it keeps", []any{after.Settings, after.Cwd, after.AgentSession}, []any{before.Settings, before.Cwd, before.AgentSession})

			if s.name != "opencode" { // which takes seconds to start, and has a stand-in below
				d.awaitFate(d.tell("@reviewer", "FROM-A-PEER"), "rev delivered 1")
				d.Wait(id, 0)
				d.sent(d.last(), 1, "OPENING", "AGAIN", "FROM-A-PEER")
				d.parked(id)
			}
			d.stopped(id)
			d.same("parked after a stop", d.Session(id).Parked, false)
			for _, ev := range d.Events(id, api.EventState) {
				if to := ev.Transition.To; (to == api.StateEnded || to == api.StateSpawning) && ev.Seq > before.LastSeq && ev.Seq < d.Session(id).LastSeq {
					t.Errorf("the log shows the state %s at %d", to, ev.Seq)
				}
			}
			d.allKnown(id)
		})
	}
}

func TestParking_OnlyWhatLosesNothing(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "REINS_PARK_AFTER=100ms")
	d.PrepareCodex()
	d.Up()
	terminal := d.sitAtCodex()
	terminal.typed(d.calls(model.Text("At the desk.")))
	terminal.Await("At the desk.")
	cron := d.calls(model.Tool("CronCreate", map[string]any{"cron": "0 3 1 6 *", "prompt": "look again"}))
	staying := map[string]string{
		"no conversation":   d.finished("--name", "fresh"),
		"a terminal":        terminal.id,
		"a cron job":        d.finished(cron),
		"a wake-up":         d.finished(d.calls(model.Tool("ScheduleWakeup", map[string]any{"delaySeconds": 3000, "prompt": "look again", "reason": "a test"}))),
		"a detached server": d.Run(d.calls(shellCall("nohup sleep 600 >/dev/null 2>&1 &"))),
		"background work":   d.Run(d.calls(model.Tool("Bash", map[string]any{"command": "sleep 600", "run_in_background": true}))),
		"an open ask":       d.Run(d.calls(shellCall("touch asked"))),
	}
	d.AwaitAsk(staying["an open ask"])
	d.allowed(staying["a detached server"])
	d.Wait(staying["a detached server"], 0)
	testkit.Eventually(t, "the task to outlast its turn", func() bool {
		s := d.Session(staying["background work"])
		return s.BackgroundTasks == 1 && s.State == api.StateIdle
	})
	job := staying["a cron job"]
	d.stopped(job) // the next process finds the job in the transcript
	d.Must("resume", job)
	d.Wait(job, 0)

	d.parked(d.finished("one that is idle for less long than the others"))
	for why, id := range staying {
		d.same("parked with "+why, d.Session(id).Parked, false)
	}
	made := strings.Fields(d.Texts(job, api.EventToolResult)[0])
	d.does(job, model.Tool("CronDelete", map[string]any{"id": made[3]}))
	d.parked(job)
}

func TestParking_KeepsGrantsMailAndTheBudget(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "REINS_PARK_AFTER=100ms")
	d.Up()
	d.enforce("[budget]\nsession_tokens = 550") // a reply takes 120
	id := d.Run("--name", "rev", d.calls(meshCall("attention", "mode", "dnd"), shellCall("touch granted")))
	d.Must("approve", d.AwaitAsk(id).ID, "--similar", "session", "--yes")
	run := d.parked(id).Run
	d.remove("work/granted")

	chatter := d.tell("#general", "NO-HURRY")
	d.Must("worktrees") // a round trip to the host, which has the message by then
	d.same("a message that wakes nobody", []string{d.fate(chatter), d.parked(id).Run}, []string{"rev leased 1", run})
	d.sent(d.turn(id, d.calls(shellCall("touch granted"))), 1, "NO-HURRY")
	d.same("the granted call ran, in a new run", []bool{d.Exists("work/granted"), d.Session(id).Run != run}, []bool{true, true})
	d.same("that message", d.fate(chatter), "rev delivered 1")

	d.parked(id)
	d.Must("send", id, "past the budget")
	d.heldBy(id, api.RuleSessionBudget)
}

// resumable is an ACP agent that notes each prompt in a file, and is slow to exit while the file "linger" is there.
const resumable = `trap 'touch "$HOME/exiting"; while [ -e "$HOME/linger" ]; do sleep 0.02; done; exit' TERM
while read -r line; do
	id=${line#*'"id":'}; result='{"sessionId":"s"}'
	case $line in
	*'"initialize"'*) result='{"protocolVersion":1,"agentCapabilities":{"loadSession":'$1'}}' ;;
	*session/prompt*) printf '%s\n' "$line" | grep -o 'NOTE-[0-9a-z]*' >>"$HOME/heard"; result='{"stopReason":"end_turn"}' ;;
	esac
	echo '{"jsonrpc":"2.0","id":'${id%%[,\}]*}',"result":'$result'}'
done`

func TestParking_RacesAndRestarts(t *testing.T) {
	d, alerts := desk{rig.Bare(t)}, newReceiver(t, 200)
	script := d.WriteFile("agent.sh", resumable)
	d.WriteFile(".reins/config.toml", fmt.Sprintf(`host = {park_after = "10ms", max_sessions = 2}
agents.resumable.command = ["sh", %q, "true"]
agents.forgetful.command = ["sh", %[1]q, "false"]
[[notify]]
webhook = %q
secret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
on = ["failed"]`, script, alerts.url))
	s := startSplit(d.Machine)
	forgetful := d.finished("--agent", "forgetful", "hello")
	var heard []string
	note := func() string {
		heard = append(heard, fmt.Sprint("NOTE-", len(heard)))
		return heard[len(heard)-1]
	}

	// A prompt comes while the process is on its way out.
	d.WriteFile("linger", "")
	id := d.member("rev", "--agent", "resumable", note())
	testkit.Eventually(t, "the agent to be told to exit", func() bool { return d.Exists("exiting") })
	d.Must("send", id, note())
	d.remove("linger")
	d.Wait(id, 0)

	random := rand.New(rand.NewPCG(9, 9))
	for range 30 {
		time.Sleep(time.Duration(random.IntN(25)) * time.Millisecond) // lands on either side of the parking
		testkit.Must(d.Client().Send(t.Context(), id, api.NewPrompt{Text: note()}))
		d.AwaitStatus(id, api.StatusDone)
	}
	for _, to := range []string{"rev", "#general"} {
		d.parked(id)
		d.awaitFate(d.tell(to, note()), "rev delivered 1")
	}

	d.parked(id)
	read := testkit.Must(d.Client().UpdateSession(t.Context(), id, api.SessionUpdate{Unread: new(false)}))
	d.Must("set", id, "--mode", "acceptEdits")
	now := d.parked(id)
	d.same("the mode, a new run and the unread mark", []any{now.Mode, now.Run != read.Run, now.Unread}, []any{"acceptEdits", true, false})
	rig.Contains(t, d.Expect(1, "set", id, "--mode", "bypassPermissions").Stderr, "does not allow")
	d.parked(id)
	d.same("places taken, with one of two sessions parked", rig.JSON[[]api.Host](d.Machine, "hosts")[0].Sessions, 1)

	restart := s.kill("host")
	d.Must("send", id, note())
	restart()
	d.Wait(id, 0)
	d.same("what the agent heard", strings.Fields(d.ReadFile("heard")), heard)
	for _, state := range d.promptStates(id) {
		d.same("a prompt", state, api.PromptDelivered)
	}
	d.same("alerts", len(alerts.taken), 0)
	d.same("one that cannot resume was parked", d.Notices(forgetful, api.NoticeParked), []string(nil))

	d.parked(id)
	d.Must("down")
	d.Hub()
	d.same("after reins down", d.Session(id).Status, api.StatusStopped)
}
