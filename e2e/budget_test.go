package e2e_test

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// endless is a turn that calls a tool far more often than any budget here lets it.
func (d desk) endless(command string) string {
	return d.calls(slices.Repeat([]model.Block{shellCall(command)}, 200)...)
}

func (d desk) ran() int { return strings.Count(d.ReadFile("work/count"), "\n") }

// statesTotal checks the figure in a budget's ask. The last reply's output may have been counted since.
func (d desk) statesTotal(ask api.Ask, used api.Usage) {
	d.T.Helper()
	var stated int64
	_, figure, _ := strings.Cut(ask.Reason, "used ")
	if _, err := fmt.Sscanf(figure, "%d tokens", &stated); err != nil || stated > used.Tokens() || stated < used.Tokens()-model.OutputTokens {
		d.T.Errorf("%d tokens were used, and the ask says: %s", used.Tokens(), ask.Reason)
	}
}

// A reply has 120 tokens, of which the 100 of input are known before its tool call.
func TestBudget_StopsAnEndlessTurn(t *testing.T) {
	d := newDesk(t)
	up := d.Up()
	d.enforce("[budget]\nsession_tokens = 500")
	id := d.Run("--mode", "acceptEdits", d.endless("echo ran >> count"))
	ask := d.heldBy(id, api.RuleSessionBudget)
	d.same("calls before the budget", d.ran(), 4)
	if used := d.Session(id).Usage.Tokens(); used < 500 {
		t.Errorf("in the middle of the turn the session shows %d tokens", used)
	}

	// A restart does not answer for the person.
	up.Kill()
	d.Up()
	d.same("the ask", d.heldBy(id, api.RuleSessionBudget).ID, ask.ID)

	// A higher budget takes its reason away.
	d.enforce("[budget]\nsession_tokens = 740")
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	ask = d.heldBy(id, api.RuleSessionBudget)
	d.same("calls within the higher budget", d.ran(), 6)

	d.Must("approve", ask.ID)
	ask = d.heldBy(id, api.RuleSessionBudget)
	d.same("calls after as much again", d.ran(), 13)
	d.statesTotal(ask, d.Session(id).Usage)

	d.Must("deny", ask.ID)
	d.failed(id, "budget_reached")
	d.same("calls after a no", d.ran(), 13)

	// A resume asks again.
	d.Must("resume", id)
	d.Must("deny", d.heldBy(id, api.RuleSessionBudget).ID)
	d.failed(id, "budget_reached")

	// A prompt waits too, in a new run as well, and a cancel withdraws it.
	d.Must("stop", id)
	d.Must("send", id, "cancelled")
	ask = d.heldBy(id, api.RuleSessionBudget)
	d.statesTotal(ask, d.Session(id).Usage)
	d.Must("cancel", id)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.Must("send", id, "carry on "+d.calls())
	ask = d.heldBy(id, api.RuleSessionBudget)
	d.same("the held prompt was read", d.heard("carry on"), false)
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.same("the prompts", d.promptStates(id), []api.PromptState{api.PromptDelivered, api.PromptFailed, api.PromptFailed, api.PromptDelivered})
	d.same("tokens, each counted once", d.Session(id).Usage.Tokens(), int64(len(d.Model.Requests())*(model.InputTokens+model.OutputTokens)))
}

func TestBudget_InDollarsOverADay(t *testing.T) {
	const perReply = 0.0004 // Sonnet's price for a scripted reply
	d := upDesk(t)
	first := d.finished("--model", "sonnet", "hello")
	d.stopped(first)
	d.enforce(fmt.Sprintf("[budget]\nday_usd = %g", 6*perReply))

	// A resumed Claude starts from its old total, which must not count again.
	d.Must("set", first, "--mode", "acceptEdits")
	d.Must("send", first, d.endless("echo ran >> count"))
	ask := d.heldBy(first, api.RuleDayBudget)
	if n := d.ran(); n < 4 || n > 8 {
		t.Errorf("%d calls ran on a budget for five", n)
	}
	rig.Contains(t, ask.Reason, "$0.0024")

	// Unattended, a session of the same day is refused at once.
	second := d.Run("--ask-timeout", "0", "hello")
	d.failed(second, "budget_reached")
	d.same("its held prompts", d.Session(second).HeldPrompts, 1)

	d.Must("deny", ask.ID)
	d.failed(first, "budget_reached")
	total := rig.JSON[api.Spending](d.Machine, "usage").Total
	if want := float64(len(d.Model.Requests())) * perReply; total.CostUSD == nil || math.Abs(*total.CostUSD-want) > 1e-9 {
		t.Errorf("the day's usage is %+v, want $%g", total, want)
	}
}

func TestBudget_ADaysAskGoesWithItsReason(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "TZ=Etc/GMT+12")
	up := d.Up()
	d.enforce("[budget]\nday_tokens = 300")
	id := d.Run("--mode", "acceptEdits", d.endless("echo ran >> count"))
	ask := d.heldBy(id, api.RuleDayBudget)
	d.Must("approve", ask.ID)
	ask = d.heldBy(id, api.RuleDayBudget)
	d.statesTotal(ask, rig.JSON[api.Spending](d.Machine, "usage").Total)

	// A yes in one session renews the day's budget for all.
	other := d.Run("hello")
	d.Must("approve", d.heldBy(other, api.RuleDayBudget).ID)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	ask = d.heldBy(id, api.RuleDayBudget)

	// These zones are 26 hours apart, so the hub's date changes as it does at midnight.
	before := d.ran()
	up.Kill()
	d.Env = append(d.Env, "TZ=Pacific/Kiritimati")
	d.Up()
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.heldBy(id, api.RuleDayBudget)
	if d.ran() <= before {
		t.Error("the work did not go on with the new day")
	}
}

func TestBudget_APassedCallIsStillJudged(t *testing.T) {
	d := upDesk(t)
	d.enforce("[budget]\nsession_tokens = 50")
	id := d.Run(d.calls(shellCall("git push")))
	d.Must("approve", d.heldBy(id, api.RuleSessionBudget).ID)
	d.heldBy(id, "git-push")
}

func TestBudget_AnUnknownPriceIsNotZero(t *testing.T) {
	d := upDesk(t)
	d.enforce("[budget]\nsession_usd = 1")
	calls := slices.Repeat([]model.Block{shellCall("echo ran >> count")}, 8)
	id := d.Run("--model", "our-own-model", "--mode", "acceptEdits", d.calls(calls...))
	ask := d.heldBy(id, api.RuleUncountedBudget)
	if d.ran() > 3 {
		t.Errorf("%d calls ran before it was seen that they have no price", d.ran())
	}
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.same("the usage", d.Session(id).Usage, api.Usage{InputTokens: 900, OutputTokens: 180, UnpricedTokens: 1080})
	rig.Contains(t, d.Must("usage"), "does not count")
	for _, shown := range []string{d.Must("usage"), d.Must("show", id)} {
		if rig.Contains(t, shown, "unknown"); strings.Contains(shown, "$0") {
			t.Errorf("an unknown cost is shown as a price:\n%s", shown)
		}
	}
}

func TestBudget_InDollarsAsksOnceAboutCodex(t *testing.T) {
	d := newDesk(t)
	d.AddCodex()
	d.Up()
	d.enforce("[budget]\nday_usd = 5")
	id := d.Run("--agent", "codex", "hello")
	ask := d.heldBy(id, api.RuleUncountedBudget)
	d.same("requests to the model", len(d.Model.Requests()), 0)
	d.Must("deny", ask.ID)
	d.failed(id, "budget_reached")

	d.Must("resume", id)
	d.Must("approve", d.heldBy(id, api.RuleUncountedBudget).ID)
	d.Wait(id, 0)
	d.same("the prompt was read", d.heard("hello"), true)
	d.stopped(id)
	d.turn(id, "in a new run")

	// A budget in tokens covers it.
	other := d.Run("--agent", "codex", "hello")
	ask = d.heldBy(other, api.RuleUncountedBudget)
	d.enforce("[budget]\nday_usd = 5\nday_tokens = 100000")
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.Wait(other, 0)
}

func TestNative_ABudgetInDollarsAsksOnce(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	d.enforce("[budget]\nsession_usd = 5")
	s := d.sit()
	ask := s.dialog(d.calls(shellCall("ls"), shellCall("pwd")), proceed)
	d.same("the rule", ask.Rule, api.RuleUncountedBudget)
	d.Must("approve", ask.ID)
	s.rest()
	d.same("asks", len(d.Events(s.id, api.EventAsk)), 1)
}

func TestRateLimit_SaysWhenItResets(t *testing.T) {
	d := newDesk(t)
	resets := time.Now().Add(3 * time.Hour).Truncate(time.Second).UTC()
	limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "10800")
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(resets.Unix(), 10))
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		http.Error(w, `{"type":"error","error":{"type":"rate_limit_error","message":"limit"}}`, http.StatusTooManyRequests)
	}))
	defer limited.Close()
	// Only a subscription has such limits.
	d.Env = append(d.Env, "ANTHROPIC_BASE_URL="+limited.URL, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=dummy")
	d.Up()
	id := d.Run("hello")
	rig.Contains(t, d.failed(id, "rate_limited"), resets.Format("15:04"))
	d.same("the reset", d.Session(id).Failure.ResetsAt, &resets)
}
