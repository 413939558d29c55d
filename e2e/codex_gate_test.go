package e2e_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestCodex_ModesAnswerForReadsAndPatchesInside(t *testing.T) {
	d := codexDesk(t)
	settings := d.ReadFile(".codex/config.toml")
	d.WriteFile("work/a.txt", "one\ntwo\n")
	d.WriteFile("work/old.txt", "old\n")
	d.WriteFile("notes/b.txt", "elsewhere\n")

	id := d.codex(d.calls(
		codexShell("cat a.txt | head -n 1"),
		codexShell("cat ../notes/b.txt"),
		model.Tool("exec_command", map[string]any{"cmd": "ls", "workdir": d.Home + "/notes"}),
		codexShell(`sleep 1; echo "it's $((1+1))" >late`),
		codexPatch("*** Update File: a.txt", "@@", " one", "-two", "+2", "*** Add File: new.txt", "+new", "*** Delete File: old.txt"),
	))
	d.same("a read outside", d.refused(id).Tool.Command, "cat ../notes/b.txt")
	d.same("a read from outside", d.refused(id).Tool.Command, "cd '"+d.Home+"/notes'\nls")
	d.same("a command", d.allowed(id).Tool.Command, `sleep 1; echo "it's $((1+1))" >late`)
	rig.Contains(t, d.allowed(id).Tool.Diff, "--- a.txt\n+++ a.txt\n", "-two\n+2\n", "+++ new.txt\n", "+new\n", "--- old.txt\n+++ /dev/null\n", "-old\n")
	d.Wait(id, 0)
	d.same("the read", d.Texts(id, api.EventToolResult)[0], "one\n")
	d.same("a late write, which a sandbox would have refused", d.ReadFile("work/late"), "it's 2\n")
	d.same("the patch", d.ReadFile("work/a.txt")+d.ReadFile("work/new.txt"), "one\n2\nnew\n")
	d.same("the model saw the file outside", d.heard("elsewhere\\n"), false)

	d.Must("set", id, "--mode", "acceptEdits")
	d.Must("send", id, d.calls(
		codexPatch("*** Add File: inside.txt", "+in"),
		codexPatch("*** Update File: a.txt", "*** Move to: ../notes/moved.txt", "@@", "-one", "+1"),
		codexPatch("*** Add File: .codex/rules/all.rules", "+x"),
		codexShell("touch made"),
	))
	rig.Contains(t, d.refused(id).Tool.Diff, "--- a.txt\n+++ "+d.Home+"/notes/moved.txt\n")
	d.same("a command", d.refused(id).Tool.Command, "touch made")
	d.Wait(id, 0)
	d.same("a patch inside", d.ReadFile("work/inside.txt"), "in\n")
	d.absent("notes/moved.txt", "work/made", "work/.codex/rules")

	d.Must("set", id, "--mode", "bypassPermissions")
	d.turn(id, d.calls(codexShell("touch made"), codexShell("cat ~/.codex/auth.json")))
	d.same("bypass runs a command", d.Exists("work/made"), true)
	d.same("denials", len(d.Notices(id, "gate_denied")), 2)
	d.same("Codex's settings", d.ReadFile(".codex/config.toml"), settings)
	d.allKnown(id)
}

// A shell that was allowed once must not take further commands, whatever the user's settings say, nor after a resume.
func TestCodex_NoTerminalToTypeInto(t *testing.T) {
	d := codexDesk(t, "features.unified_exec_tty = true", `approval_policy = "never"`)
	shell := func() string {
		return d.calls(model.Tool("exec_command", map[string]any{"cmd": "bash", "tty": true}), codexShell("touch asked"))
	}
	id := d.codex(shell())
	for range 2 {
		d.same("the one ask", d.refused(id).Tool.Command, "touch asked")
		d.Wait(id, 0)
		results := d.last().ToolResults
		rig.Contains(t, strings.ToLower(results[len(results)-2].Text), "tty")
		d.stopped(id)
		d.Must("send", id, shell())
	}
}

func TestCodex_MCPApprovalsAndFolderTrust(t *testing.T) {
	d := codexDesk(t)
	d.WriteFile("work/.codex/config.toml", `mcp_servers.echo.command = "`+d.WriteFile("echo.sh", echoServer)+`"`+"\nmcp_servers.echo.required = true")
	poke := func(what string) model.Block { return model.Tool("mcp__echo.poke", map[string]any{"what": what}) }
	id := d.finished("--agent", "codex", d.calls(poke("untrusted")))
	rig.Contains(t, strings.Join(d.Notices(id, "folder_untrusted"), ""), d.Work+"/.codex", "reins trust")

	d.Must("trust")
	d.stopped(id)
	d.Must("send", id, d.calls(poke("first"), poke("second"), poke("~/.ssh/id_ed25519")))
	ask := d.allowed(id)
	d.same("the card", ask.Tool.Name+" "+string(ask.Tool.Input), `mcp__echo__poke {"what":"first"}`)
	d.refused(id, "-m", "once is enough")
	d.Wait(id, 0)
	d.same("calls of the server", strings.Count(d.ReadFile("poked"), "\n"), 1)
	rig.Contains(t, d.ReadFile("poked"), `"what":"first"`)
	d.sent(d.last(), 1, "once is enough", "closed to agents")
	d.same("the card's call", d.Events(id, api.EventToolCall)[0].Tool.ID, ask.Tool.ID)
	d.same("notices", len(d.Notices(id, "folder_untrusted")), 1)
	d.allKnown(id)
}

func TestCodex_SubagentsAskToo(t *testing.T) {
	d := codexDesk(t)
	id := d.codex(d.calls(model.Tool("multi_agent_v1.spawn_agent", map[string]any{"message": d.calls(codexShell("touch sub"), model.Text("sub is done"))})))
	d.same("a subagent's", d.allowed(id).Subagent, true)
	d.Wait(id, 0)
	d.same("it ran", d.Exists("work/sub"), true)
	spawn := d.Events(id, api.EventToolCall)[0].Tool
	parents := map[string]string{}
	for _, ev := range d.Events(id, api.EventMessage) {
		parents[ev.Text] = ev.Parent
	}
	d.same("messages", parents, map[string]string{"ok": "", "sub is done": spawn.ID})

	// A cancel reaches one whose parent's turn is over.
	d.Must("send", id, d.calls(model.Tool("multi_agent_v1.spawn_agent", map[string]any{"message": d.calls(codexShell("touch never"))})))
	ask := d.AwaitAsk(id)
	d.Must("cancel", id)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.Wait(id, 0)
	d.absent("work/never")
	d.allKnown(id)
}

func TestCodex_BudgetStopsAnEndlessTurn(t *testing.T) {
	d := codexDesk(t)
	d.enforce("[budget]\nsession_tokens = 500")
	var endless []model.Block
	for range 50 {
		endless = append(endless, codexShell("echo ran >>count"))
	}
	id := d.codex("--mode", "bypassPermissions", d.calls(endless...))
	ask := d.heldBy(id, api.RuleSessionBudget)
	ran := d.ran()
	if ran < 4 || ran > 6 {
		t.Errorf("%d calls ran on a budget for 4", ran)
	}
	d.Must("deny", ask.ID)
	d.failed(id, "budget_reached")
	d.same("calls after a no", d.ran(), ran)
}
