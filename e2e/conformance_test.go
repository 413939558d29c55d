package e2e_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// subject is all that the conformance suite knows of an agent.
type subject struct {
	name     string
	install  func(*rig.Machine)
	shell    func(command string) model.Block
	question func(...[]string) model.Block // nil if it has none
}

var subjects = []subject{
	{name: "claude", install: func(*rig.Machine) {}, shell: shellCall, question: questionCall},
	{name: "codex", install: func(m *rig.Machine) { m.AddCodex() }, shell: codexShell, question: codexQuestions},
	{
		name: "opencode", install: func(m *rig.Machine) { m.AddOpenCode() },
		shell: func(command string) model.Block {
			return model.Tool("bash", map[string]any{"command": command, "description": "a command"})
		},
	},
}

// geminiSubject takes the suite in make full.
var geminiSubject = subject{name: "gemini", install: func(m *rig.Machine) { m.AddGemini() }, shell: geminiShell}

// trial is one session of a subject, which the cases take turns with.
type trial struct {
	desk
	subject
	split *split
	id    string
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, s := range append(slices.Clip(subjects), geminiSubject) {
		t.Run(s.name, func(t *testing.T) {
			if s.name == geminiSubject.name {
				testkit.FullOnly(t)
			}
			d := newDesk(t)
			s.install(d.Machine)
			c := trial{desk: d, subject: s, split: startSplit(d.Machine)}
			c.id = d.finished("--agent", s.name, "OPENING")
			for _, step := range []struct {
				name string
				run  func(trial)
			}{
				{"stream", trial.stream},
				{"approve", trial.approve},
				{"deny", trial.deny},
				{"question", trial.ask},
				{"cancel", trial.cancel},
				{"queue", trial.queue},
				{"literal", trial.literal},
				{"policy deny", trial.policyDeny},
				{"resume", trial.resume},
				{"kill with an ask open", trial.kill},
			} {
				t.Log("case:", step.name)
				if step.run(c); t.Failed() {
					return
				}
			}
			d.allKnown(c.id)
			d.same("calls without results", len(d.Events(c.id, api.EventToolCall))-len(d.Events(c.id, api.EventToolResult)), 0)
		})
	}
}

func (c trial) said() string {
	messages := c.Texts(c.id, api.EventMessage)
	return messages[len(messages)-1]
}

// stream sees the start of a message while the model holds back the rest of its reply.
func (c trial) stream() {
	seen := make(chan struct{})
	var streamed strings.Builder
	prompt := c.Model.Script(model.Reply(model.Thinking("Let me see."), model.Paused(seen, "Grüße, ", "world")))
	ctx, cancel := context.WithTimeout(c.T.Context(), testkit.Patience)
	defer cancel()
	for update, err := range c.Client().Follow(ctx, c.id, api.FollowOptions{}) {
		testkit.Check(c.T, err)
		if update.Session != nil && prompt != "" {
			c.Must("send", c.id, prompt)
			prompt = ""
		}
		if delta := update.Delta; delta != nil && delta.Kind == api.EventMessage {
			if streamed.WriteString(delta.Text); streamed.String() == "Grüße, " {
				close(seen)
				break
			}
		}
	}
	c.Wait(c.id, 0)
	c.same("the message", c.said(), "Grüße, world")
	c.same("thinking", c.Texts(c.id, api.EventThinking), []string{"Let me see."})
}

// literal sends what would be a command and a mention, if a person had typed it.
func (c trial) literal() {
	text := "/compact @" + c.WriteFile("work/quoted.txt", "QUOTED-CONTENT") + " @quoted.txt "
	c.sent(c.turn(c.id, "--literal", text+c.calls(model.Text("Only text."))), 1, text)
	c.same("the reply, and whether the file was read", []any{c.said(), c.heard("QUOTED-CONTENT")}, []any{"Only text.", false})
}

func (c trial) approve() {
	c.Must("send", c.id, c.calls(c.shell("echo once >>approved; echo OUT$((6*7))"), model.Text("Made.")))
	c.Wait(c.id, 10)
	c.absent("work/approved")
	tool := c.allowed(c.id).Tool
	c.same("the card", []string{string(tool.Kind), tool.Command}, []string{"shell", "echo once >>approved; echo OUT$((6*7))"})
	c.Wait(c.id, 0)
	c.same("the file and the reply", c.ReadFile("work/approved")+c.said(), "once\nMade.")
	rig.Contains(c.T, c.result().Text, "OUT42")
	rig.Contains(c.T, strings.Join(c.Texts(c.id, api.EventToolResult), ""), "OUT42")
}

func (c trial) deny() {
	c.Must("send", c.id, c.calls(c.shell("touch denied")))
	c.refused(c.id, "-m", "NOT-TODAY")
	c.Wait(c.id, 0)
	c.absent("work/denied")
	c.same("the model was told why", c.heard("NOT-TODAY"), true)
}

func (c trial) ask() {
	c.same("it says that it has questions", c.Session(c.id).Capabilities.Can(api.FeatureQuestions), c.question != nil)
	if c.question == nil {
		return
	}
	c.Must("set", c.id, "--mode", "plan") // the one mode in which all of them may ask
	c.Must("send", c.id, c.calls(c.question([]string{"Which colour?", "Ochre", "Teal"})))
	ask := c.AwaitAsk(c.id)
	c.same("the question", ask.Questions[0].Prompt, "Which colour?")
	c.Must("answer", ask.ID, "q1=Teal")
	c.AwaitAskState(ask.ID, api.AskDelivered)
	c.Wait(c.id, 0)
	rig.Contains(c.T, c.result().Text, "Teal")
	c.Must("set", c.id, "--mode", "default")
}

// cancel comes once while the model writes, and once while a call waits.
func (c trial) cancel() {
	c.Must("send", c.id, "HELD "+c.Model.Script(model.Reply(model.Text("Starting."), model.Hold(make(chan struct{})))))
	c.awaitHeard("HELD")
	c.Must("cancel", c.id)
	c.Wait(c.id, 0)
	c.same("the state", c.Session(c.id).State, api.StateInterrupted)

	c.Must("send", c.id, c.calls(c.shell("touch cancelled")))
	ask := c.AwaitAsk(c.id)
	c.Must("cancel", c.id)
	c.AwaitAskState(ask.ID, api.AskWithdrawn)
	c.Wait(c.id, 0)
	c.Expect(1, "approve", ask.ID)
	c.absent("work/cancelled")
}

func (c trial) queue() {
	release := make(chan struct{})
	c.Must("send", c.id, "BUSY "+c.Model.Script(model.Reply(model.Hold(release), model.Text("zero"))))
	c.awaitHeard("BUSY")
	c.Must("send", c.id, "QUEUED "+c.calls(model.Text("one")))
	c.Must("send", c.id, "QUEUED "+c.calls(model.Text("two")))
	c.same("a queued prompt reached the running turn", c.heard("QUEUED"), false)
	close(release)
	c.Wait(c.id, 0)
	messages := c.Texts(c.id, api.EventMessage)
	c.same("replies", messages[len(messages)-3:], []string{"zero", "one", "two"})
	c.sent(c.last(), 2, "QUEUED")
}

func (c trial) policyDeny() {
	c.enforce(shellRule("no forbidden files", "deny", "touch forbidden*"), shellRule("free files", "allow", "touch free*"))
	asks := len(c.Events(c.id, api.EventAsk))
	c.turn(c.id, c.calls(c.shell("touch free"), c.shell("cd . && touch forbidden")))
	c.absent("work/forbidden")
	c.same("the allowed call ran", c.Exists("work/free"), true)
	c.same("asks", len(c.Events(c.id, api.EventAsk)), asks)
	c.same("the model was told the rule", c.heard("no forbidden files"), true)
	c.same("the audit has it", slices.Contains(c.audited(), "verdict deny no forbidden files"), true)
}

func (c trial) resume() {
	run, messages := c.Session(c.id).Run, len(c.Texts(c.id, api.EventMessage))
	c.stopped(c.id)
	c.sent(c.turn(c.id, "AGAIN "+c.calls(model.Text("Back."))), 1, "OPENING", "AGAIN")
	c.same("it is a new run", c.Session(c.id).Run != run, true)
	c.same("new messages", c.Texts(c.id, api.EventMessage)[messages:], []string{"Back."})
}

func (c trial) kill() {
	run := c.Session(c.id).Run
	c.Must("send", c.id, c.calls(c.shell("echo once >>survived"), model.Text("Survived.")))
	ask := c.AwaitAsk(c.id)
	c.split.kill("both")()
	c.absent("work/survived")
	c.same("the ask", c.allowed(c.id).ID, ask.ID)
	c.Wait(c.id, 0)
	c.same("the file, the reply and the run", c.ReadFile("work/survived")+c.said()+c.Session(c.id).Run, "once\nSurvived."+run)
	for _, state := range c.promptStates(c.id) {
		c.same("a prompt", state, api.PromptDelivered)
	}
}
