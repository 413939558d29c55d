package e2e_test

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestPlainHost_AfterLosses(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Hub()
	h := newPlainHost(d.Machine, "box", nil)
	h.dial()
	s := h.accept(d.Run("--cwd", "/srv/a", "first"), "/srv/a")

	// Its init was too large to send, so only transitions name the conversation.
	s.move("working", "hook UserPromptSubmit", nil)
	s.finish()
	d.same("the conversation", d.Session(s.id).AgentSession, "agent-1")

	// A prompt that waited for the host resumes the session that the host has lost.
	h.hangUp()
	d.AwaitOnline(false)
	d.Must("send", s.id, "while it restarts")
	h.locked(func() { clear(h.heard) })
	h.dial()
	d.same("the next run", h.nth(2, "payload.kind=session_new").text("payload.request.resume"), "agent-1")
	s = h.accept(s.id, "/srv/a")
	d.same("its prompt", s.begin(), "while it restarts")

	// A gap that no replay fills ends that run, or the link would be cut for ever.
	for range 2 {
		h.sendAs(s.key, 1000, "session_update", agentMessage(saying("past a hole")))
		rig.Contains(t, h.awaitClose(), "seq gap")
		h.dial()
	}
	h.sendAs(s.key, 1000, "session_update", agentMessage(saying("past a hole")))
	d.failed(s.id, "host_lost_run")
	h.pingPong("the link stays")
	d.same("messages", d.Texts(s.id, api.EventMessage), []string(nil))
}

func TestPlainController_ASchemeOutlivesItsRoots(t *testing.T) {
	d := desk{rig.Bare(t)}
	c := newPlainController(d, "[protocol9]\nrepository_root = '"+d.Work+"'\nworkspace_root = '"+d.Home+"/trees'\n")
	set := c.ask("host_configure", doc{"entries": []doc{{"key": "PERISCOPE_BRANCH_SCHEME", "value": "x/{key}"}}})
	d.same("the scheme", set.text("configuration.branchScheme"), "x/{key}")
	c.host.Kill()
	d.WriteFile(".reins/config.toml", "")
	d.Serve("host")
	d.same("once the owner has taken the roots away", c.nth(2, "payload.kind=link_hello").at("payload.configuration.branchScheme"), nil)
}

func TestPlainHost_AFailedTurnAndAnUnknownCost(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Hub()
	d.Must("policy", "set", d.WriteFile("policy.toml", "[budget]\nsession_usd = 1"))
	h := newPlainHost(d.Machine, "box", nil)
	h.dial()
	s := h.accept(d.Run("--cwd", "/srv/a", "first"), "/srv/a")
	s.begin()
	d.Must("send", s.id, "second")
	s.say(doc{"type": "result", "subtype": "success", "is_error": true, "api_error_status": 429, "usage": doc{"input_tokens": 7}})
	s.move("errored", "sdk-message result", nil)
	rig.Contains(t, d.failed(s.id, "rate_limited"), "1 queued prompt is held")

	d.Must("resume", s.id)
	rig.Contains(t, s.begin(), "did not finish")
	read := func(use string) func() doc { return s.call(t.Context(), use, "Read", doc{"file_path": "/srv/a/file"}) }
	decision := read("one")
	d.Must("approve", d.heldBy(s.id, api.RuleUncountedBudget).ID)
	d.same("the decisions", decision().text("behavior")+" "+read("two")().text("behavior"), "allow allow")
	s.finish()
	d.same("the held prompt", s.begin(), "second")
}
