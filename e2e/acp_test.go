package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// The parts of stand-in ACP agents, which are shell scripts. reins numbers its requests from 1.
const (
	acpGreets = `read -r line; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":1,"agentInfo":{"title":"Stand-in"}}}'` + "\n"
	acpOpens  = acpGreets + `read -r line; echo '{"jsonrpc":"2.0","id":2,"result":{"sessionId":"s"}}'; read -r line` + "\n"
	acpEnds   = `echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}'` + "\n"
	acpStays  = "cat > /dev/null\n"
)

func acpUpdate(members string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{` + members + "}}}\n"
}

func acpChunk(text string) string {
	return acpUpdate(`"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}`)
}

// acpDesk is a machine that is up, with an agent for each script.
func acpDesk(t *testing.T, scripts map[string]string) desk {
	t.Helper()
	d := desk{rig.Bare(t)}
	var config strings.Builder
	for name, script := range scripts {
		fmt.Fprintf(&config, "[agents.%s]\ncommand = ['sh', '%s']\n", name, d.WriteFile(name+".sh", script))
	}
	d.WriteFile(".reins/config.toml", config.String()+"[agents.absent]\ncommand = ['no-such-program']\n")
	d.Up()
	return d
}

func TestACP_AFaultEndsTheRunWithItsName(t *testing.T) {
	faults := []struct{ agent, script, code, says string }{
		{"junk", "yes 'Usage: agent [options]'", "agent_protocol", "not its protocol"},
		{"newer", `read -r line; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":2}}'` + "\n" + acpStays, "agent_protocol", "ACP version 2"},
		{"locked", acpGreets + `read -r line; echo '{"jsonrpc":"2.0","id":2,"error":{"code":-32000,"message":"Authentication required"}}'` + "\n" + acpStays, "not_logged_in", "Log in"},
		{"dies", acpOpens + "printf '" + acpChunk("last words") + "'; echo 'out of luck' >&2; exit 3", "agent_exited", "out of luck"},
	}
	scripts, ids := map[string]string{"hangs": acpStays}, map[string]string{}
	for _, f := range faults {
		scripts[f.agent] = f.script
	}
	d := acpDesk(t, scripts)
	hung := d.Run("--agent", "hangs", "hello")
	for _, f := range faults {
		ids[f.agent] = d.Run("--agent", f.agent, "hello")
	}
	for _, f := range faults {
		rig.Contains(t, d.failed(ids[f.agent], f.code), f.says)
	}
	d.same("what it was saying", d.Texts(ids["dies"], api.EventMessage), []string{"last words"})
	d.same("its prompt", d.promptStates(ids["dies"]), []api.PromptState{api.PromptDelivered})
	rig.Contains(t, d.Expect(11, "run", "--agent", "absent", "hello").Stderr, "`no-such-program` is not on the PATH")

	d.later(func(d desk) {
		testkit.FullOnly(d.T) // it waits a minute, which the host's own tests pass on a fake clock
		rig.Contains(d.T, d.failed(hung, "start_timed_out"), "did not answer")
		d.same("an unread prompt", d.promptStates(hung), []api.PromptState{api.PromptFailed})
	})
}

func TestACP_ABurstAndALongLineArriveWhole(t *testing.T) {
	d := acpDesk(t, map[string]string{"loud": acpOpens + "cat ~/burst; read -r line; echo \"$line\" > ~/refusal\n" + acpEnds + acpStays})
	unknown := []string{
		"not JSON\n",
		acpUpdate(`"sessionUpdate":"weather"`),
		`{"jsonrpc":"2.0","id":"t","method":"terminal/create","params":{}}` + "\n",
	}
	var burst, want strings.Builder
	for i := range 10_000 {
		word := fmt.Sprintf("%d:%s ", i, strings.Repeat("é", i%50))
		if i%1000 == 999 {
			burst.WriteString(acpUpdate(fmt.Sprintf(`"sessionUpdate":"tool_call","toolCallId":"c%d","title":"t","status":"completed"`, i)))
			fmt.Fprintf(&want, "<c%d>", i)
		}
		burst.WriteString(acpChunk(word))
		want.WriteString(word)
	}
	long := strings.Repeat("0123456789", 1100_000)
	d.WriteFile("burst", burst.String()+acpChunk(long)+strings.Join(unknown, ""))

	id := d.finished("--agent", "loud", "hello")
	var got strings.Builder
	for _, ev := range d.Events(id, api.EventMessage, api.EventToolCall) {
		switch {
		case ev.Tool != nil:
			got.WriteString("<" + ev.Tool.ID + ">")
		case ev.Blob != nil:
			whole, err := d.Client().Download(t.Context(), ev.Blob.ID)
			testkit.Check(t, err)
			got.Write(whole)
		default:
			got.WriteString(ev.Text)
		}
	}
	if got.String() != want.String()+long {
		t.Errorf("the log has %d bytes of %d, or has them in another order", got.Len(), want.Len()+len(long))
	}
	d.same("raw events", strings.Join(d.Texts(id, api.EventRaw), "\n")+"\n", strings.Join(unknown, ""))
	rig.Contains(t, d.ReadFile("refusal"), `"id":"t"`, "-32601")

	caps := d.Session(id).Capabilities
	d.same("capabilities", []any{caps.Title, caps.Gate, caps.Provisional, len(caps.Features)}, []any{"Stand-in", api.GatePartial, false, 0})
	rig.Contains(t, d.Expect(1, "fork", id).Stderr, "cannot copy a conversation")
}
