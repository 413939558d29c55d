package hooked

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/terminal/typist"
)

// stage plays the host, with a clock of its own. It notes, in words, what the driver reports and does.
type stage struct {
	*testing.T
	d    *Driver
	out  agent.Output
	said []string
}

var undecided = agent.Hooks{
	Judge: func(gate.Call) gate.Verdict { return gate.Verdict{Action: gate.Agent} },
	Offer: func(gate.Call) *api.Offer { return nil },
}

func newStage(t *testing.T) *stage {
	s := &stage{T: t, out: agent.Output{Now: time.Unix(1e9, 0)}}
	s.d = Start("claude", "/work", undecided, &s.out)
	s.d.Describe(api.Terminal{Origin: api.OriginStarted, Pane: "%0"}, "")
	s.out.Reports = nil
	return s
}

func (s *stage) pass(d time.Duration) {
	s.out.Now = s.out.Now.Add(d)
	s.d.Tick(&s.out)
	for _, r := range s.out.Reports {
		switch ev := r.Event; {
		case r.Ask != nil:
			s.said = append(s.said, string(r.Ask.State))
		case r.Prompt != nil:
			s.said = append(s.said, "prompt:"+string(r.Prompt.State))
		case r.Settings != nil:
			s.said = append(s.said, "mode:"+r.Settings.Settings.Mode)
		case ev == nil:
		case ev.Ask != nil:
			s.said = append(s.said, "ask")
		case ev.Transition != nil:
			s.said = append(s.said, string(ev.Transition.To))
		case ev.Kind == api.EventPrompt, ev.Kind == api.EventNotice:
			s.said = append(s.said, fmt.Sprintf("%q", ev.Text))
		}
	}
	s.out.Reports = nil
	for _, e := range s.d.Effects() {
		if _, behavior, ok := strings.Cut(string(e.Reply), `"behavior":"`); ok {
			s.said = append(s.said, "hook:"+strings.Split(behavior, `"`)[0])
		} else if e.Reply == nil {
			s.said = append(s.said, "keys")
		}
	}
}

func (s *stage) hook(name string, e Event) {
	e.Name, e.Mode, e.Tool, e.Input, e.Use = name, api.ModeDefault, "Bash", json.RawMessage(`{"command":"ls"}`), "use"
	s.d.Hook(name, false, e, &s.out)
}

func (s *stage) list(state string) {
	s.d.Listed(Status{State: state, ChangedMS: s.out.Now.UnixMilli() + 1})
}

func (s *stage) write(role, content string) {
	s.d.Written("c", fmt.Appendf(nil, `{"type":%q,"uuid":"u","message":{"content":%s}}`, role, content), &s.out)
}

func (s *stage) result(failed bool, text string) {
	s.write("user", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":"use","is_error":%t,"content":%q}]`, failed, text))
}

// play takes steps, each a word, and a moment after each.
func (s *stage) play(steps string) {
	const waiter = "PermissionRequest"
	for step := range strings.FieldsSeq(steps) {
		switch verb, text, _ := strings.Cut(step, ":"); verb {
		case "dialog":
			s.hook("PreToolUse", Event{})
			s.write("assistant", `[{"type":"tool_use","id":"use","name":"Bash","input":{"command":"ls"}}]`)
			s.hook(waiter, Event{})
			s.list("waiting")
		case "allow", "deny":
			s.d.Answer("ask-1", api.Answer{Decision: api.Decision(verb), Message: "not now"}, &s.out)
		case "printed":
			s.d.Passed(waiter, true, &s.out)
		case "left":
			s.d.Left(waiter, &s.out)
		case "back":
			s.d.Hook(waiter, true, Event{Name: waiter, Tool: "Bash", Input: json.RawMessage(`{"command":"ls"}`)}, &s.out)
		case "ran":
			s.hook("PostToolUse", Event{})
		case "refused":
			s.result(true, "The user doesn't want to proceed with this tool use.")
		case "denied":
			s.result(true, "not now")
		case "send":
			s.d.Prompt(agent.Prompt{ID: "p", Text: text}, &s.out)
		case "typed":
			s.d.Typed("p", nil, &s.out)
		case "untyped":
			s.d.Typed("p", typist.ErrBusy, &s.out)
		case "hint":
			s.d.hooks.Mail = func(string) string { return "a message" }
			s.d.Prompt(agent.Prompt{ID: hintID, Text: "hint"}, &s.out)
		case "unhinted":
			s.d.Typed(hintID, typist.ErrBusy, &s.out)
		case "submit":
			s.hook("UserPromptSubmit", Event{Prompt: text})
			s.write("user", fmt.Sprintf("%q", text))
		case "start":
			s.hook("SessionStart", Event{Source: text})
		case "leave":
			s.d.Leave(false, &s.out)
		case "hold", "unhold":
			s.d.HoldTyping(verb == "hold")
		case "moved":
			s.d.DropPrompt()
		case "stop":
			s.hook("Stop", Event{})
		case "output":
			s.write("user", `"<local-command-stdout>\u001b[2mDone\u001b[22m</local-command-stdout>"`)
		case "idle", "busy":
			s.list(verb)
			s.d.Saw(Sight{Idle: verb == "idle", Working: verb == "busy"}, s.out.Now)
		case "unlisted":
			s.list("busy")
			s.d.Saw(Sight{Fingerprint: verb, Ask: &api.Ask{Kind: api.AskPermission, Dialog: new(api.Dialog)}}, s.out.Now)
		case "blank", "trust":
			s.d.Saw(Sight{Unknown: true, Startup: verb == "trust", Fingerprint: verb, Ask: &api.Ask{Kind: api.AskQuestion, Dialog: &api.Dialog{Manual: "changed_shape"}}}, s.out.Now)
		case "wait":
			s.pass(6 * time.Second)
		case "restart":
			checkpoint, err := s.d.Checkpoint()
			if err == nil {
				s.d, err = Restore(checkpoint, undecided)
			}
			if err != nil {
				s.Fatal(err)
			}
			s.d.Restarted(&s.out)
		default:
			s.Fatal("no such step: ", step)
		}
		s.pass(10 * time.Millisecond)
	}
}

func TestDriver(t *testing.T) {
	for _, c := range [][2]string{
		// Desk and remote, in each order.
		{"dialog allow printed ran", "working ask hook:allow delivered"},
		{"dialog deny printed denied", "working ask hook:deny delivered"},
		{"dialog ran deny", "working ask withdrawn"},
		{"dialog left allow refused", "working ask withdrawn"},
		{"dialog deny printed ran", "working ask hook:deny withdrawn"},
		{"dialog allow printed refused", "working ask hook:allow withdrawn"},
		{"dialog deny printed refused", "working ask hook:deny withdrawn"},
		{"dialog allow deny", "working ask hook:allow"},
		{"dialog busy allow", "working ask withdrawn"},
		{"dialog unlisted wait allow printed ran", "working ask hook:allow delivered"},
		{"dialog allow printed idle wait", "working ask hook:allow uncertain idle"},

		// A restart at each step. A reply that is given again goes to the same process, which prints one.
		{"dialog restart back allow printed ran", "working ask hook:allow delivered"},
		{"dialog allow restart back printed ran", "working ask hook:allow hook:allow delivered"},
		{"dialog allow restart wait", "working ask hook:allow uncertain"},
		{"dialog allow printed restart ran", "working ask hook:allow delivered"},
		{"dialog restart refused back allow", "working ask withdrawn"},
		{"send:hi restart wait wait wait", "keys prompt:failed"},
		{"send:hi untyped hold wait moved unhold wait", "keys"},
		{"send:hi hold moved untyped unhold wait", "keys"},
		{"send:hi untyped hold wait unhold", "keys keys"},
		{"send:hi restart submit:hi", "keys working prompt:delivered"},

		// A receipt is for the whole prompt, and not for the person's that has it as a part.
		{"send:ok submit:look untyped stop idle wait typed submit:ok", `keys working "look" idle keys working prompt:delivered`},
		{`send:/exit typed submit:\/exit`, "keys working prompt:delivered"},
		{"send:hi typed submit:<pasted_content>hi</pasted_content>", "keys working prompt:delivered"},

		// The person's own turn takes the messages, between two tries at a hint or during one.
		{"hint unhinted submit:hi stop idle wait", `keys working "hi" idle`},
		{"hint submit:hi unhinted stop idle wait", `keys working "hi" idle`},

		// Escape before any output leaves no mark. A command has no hooks, and a host that was away has missed them.
		{"submit:hi busy idle wait", `working "hi" interrupted`},
		{"start:startup busy idle wait", "working idle"},
		{"submit:hi busy restart idle wait", `working "hi" idle`},

		{"blank wait idle", ""},
		{"blank wait wait wait wait", "ask"},
		{"trust wait", "ask"},
		{"output", `"Done"`},
		{"leave", ""},
		{"output leave", `"Done" "Another conversation was resumed at the terminal: the agent there remembers that one, and not what is above."`},
	} {
		s := newStage(t)
		s.play(c[0])
		if got := strings.Join(s.said, " "); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}
