package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// Line takes one line of stdout.
func (d *Driver) Line(line []byte, cut bool, out *agent.Output) bool {
	d.stream.line = line
	defer func() { d.stream.line = nil }()
	return d.core.Line(line, cut, out, func(f *rpc.Frame) bool { return d.dispatch(f, out) })
}

// dispatch reports whether it knew the frame.
func (d *Driver) dispatch(f *rpc.Frame, out *agent.Output) bool {
	switch {
	case f.Method == "":
		return d.onResponse(f, out)
	case f.Method == "session/update" && f.ID == nil:
		return d.onUpdate(f.Params, out)
	case f.Method == "session/request_permission" && f.ID != nil:
		d.calls.onPermissionRequest(f, out)
	case f.Method == "_reins/gate" && f.ID == nil && d.peer.OpenCode:
		d.handshake.Unproven = false
	case f.Method == "_reins/usage" && f.ID == nil && d.usage.Metered:
		if d.core.Working() { // else it is of history that a fork has copied
			d.usage.onMetered(f.Params, out)
		}
	case f.Method == "fs/write_text_file" && f.ID != nil && d.peer.OpenCode:
		// It is only for an editor's sake: OpenCode writes the file itself.
		d.core.Refuse(out, f.ID, rpc.CodeUnknownMethod, "reins writes no files")
	default:
		return false
	}
	return true
}

func (d *Driver) onResponse(f *rpc.Frame, out *agent.Output) bool {
	sent, ours := d.core.Answered(f)
	switch {
	case !ours:
		return false
	case sent.Method == methodInitialize:
		d.handshake.onInitialized(f, out)
	case sent.Method == methodPrompt:
		d.onStop(f, out)
	case sent.Method == methodList:
		d.handshake.onListed(f, out)
	case sent.Settings != api.Settings{}:
		d.settings.onChanged(f, out)
	default:
		d.handshake.onOpened(sent.Method, f, out)
	}
	return true
}

// onStop takes the response to a prompt.
func (d *Driver) onStop(f *rpc.Frame, out *agent.Output) {
	var result struct {
		StopReason string
		Usage      struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens uint32 }
	}
	rpc.Decode(f.Result, &result)
	u := result.Usage
	d.usage.add(api.Usage{
		InputTokens: int64(u.InputTokens), OutputTokens: int64(u.OutputTokens) + int64(u.ThoughtTokens),
		CacheReadTokens: int64(u.CachedReadTokens), CacheWriteTokens: int64(u.CachedWriteTokens),
	}, out)
	d.stream.flush(out)
	if f.Error != nil && f.Error.Code == codeAuthRequired {
		d.peer.notLoggedIn(f.Error, out)
		return
	}
	if result.StopReason == "end_turn" && u.InputTokens == 0 {
		d.turns.failDroppedCommand(out)
	}
	d.turns.confirmPrompt(out)
	cancelled := d.turns.cancelling() || result.StopReason == "cancelled"
	d.calls.afterStop(cancelled, f.Error != nil, out)
	if !cancelled && result.StopReason == "end_turn" && d.turns.followUp(out) {
		return
	}
	d.usage.logTurn(out)
	d.turns.finish(result.StopReason, cancelled, f.Error, out)
}

// onUpdate reports whether it knew the kind.
func (d *Driver) onUpdate(params json.RawMessage, out *agent.Output) bool {
	var p struct {
		SessionID string
		Update    json.RawMessage
	}
	var u update
	if !rpc.Decode(params, &p) || !rpc.Decode(p.Update, &u) || d.Ready() && p.SessionID != d.peer.Session {
		return false
	}
	if d.peer.Gemini && u.Kind == "agent_message_chunk" {
		if m := geminiMode.FindStringSubmatch(u.Content.Text); m != nil {
			u.Kind, u.ModeID = "current_mode_update", m[1]
		}
	}
	if d.peer.Gemini && u.Kind == "agent_thought_chunk" {
		u.Content.Text = strings.TrimPrefix(u.Content.Text, "****\n") // the heading of a thought that has none
	}
	switch u.Kind {
	case "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan":
		if !d.Ready() {
			return true // history, which the log has
		}
		d.turns.confirmPrompt(out)
		return d.onOutput(&u, p.Update, out)
	case "usage_update":
		if u.Cost.Currency == "USD" && u.Cost.Amount >= 0 && u.Cost.Amount < 1e9 {
			d.usage.onTotalCost(u.Cost.Amount, d.Ready(), out)
		}
	case "current_mode_update":
		if c := d.settings.Choices[categoryMode]; c != nil {
			c.Current = text.Head(u.ModeID, maxName)
		}
		d.settings.followMode(out)
	case "config_option_update":
		if d.settings.takeOffer(u.offer) && d.peer.Session != "" {
			d.peer.reportCaps(out)
		}
		d.settings.followMode(out)
	case "user_message_chunk", "available_commands_update", "session_info_update":
	default:
		return false
	}
	return true
}

func (d *Driver) onOutput(u *update, raw json.RawMessage, out *agent.Output) bool {
	switch u.Kind {
	case "agent_message_chunk":
		return d.onChunk(api.EventMessage, u, out)
	case "agent_thought_chunk":
		return d.onChunk(api.EventThinking, u, out)
	case "plan":
		d.stream.flush(out)
		var plan strings.Builder
		for _, e := range u.Entries {
			mark := cmp.Or(map[string]string{"completed": "x", "in_progress": ">"}[e.Status], " ")
			fmt.Fprintf(&plan, "\n[%s] %s", mark, text.Line(e.Content, 1000))
		}
		out.Notice(api.LevelInfo, "plan", "Plan:"+plan.String())
		return true
	default:
		var news callNews
		rpc.Decode(raw, &news)
		if news.ID == "" {
			return false
		}
		d.calls.onUpdate(&news, u.Kind == "tool_call", out)
		return true
	}
}

func (d *Driver) onChunk(kind api.EventKind, u *update, out *agent.Output) bool {
	more, message := u.Content.text(), text.Head(u.MessageID, maxName)
	if images := u.Content.image(out); images != nil {
		d.stream.flush(out)
		out.Event(api.Event{Kind: kind, Images: images})
		return true
	}
	if more == "" {
		return u.Content.Type == "text"
	}
	d.turns.noteProgress()
	d.stream.add(kind, message, more, d.core.Working(), out)
	return true
}
