package protocol9

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// Timing is a session's deadlines for a decision.
type Timing struct {
	Decision time.Duration `json:"decision"`
	Hold     time.Duration `json:"hold"`
	Matcher  time.Duration `json:"matcher"` // Claude Code's own, which holds while the host is down
}

// TimingOf fills in protocol 9's defaults. The refusal comes with a timing too.
func TimingOf(gate *wire.GateTiming) (Timing, *wire.Refusal) {
	g := Value(gate)
	decision, matcher := cmp.Or(Value(g.DecisionTimeoutMs), 50_000), cmp.Or(Value(g.MatcherTimeoutSeconds), 60)
	const year = 365 * 24 * 60 * 60
	t := Timing{
		Decision: time.Duration(min(decision, year*1000)) * time.Millisecond,
		Hold:     time.Duration(min(*cmp.Or(g.HoldAfterMs, new(int64(250))), year*1000)) * time.Millisecond,
		Matcher:  time.Duration(min(matcher, year+1)) * time.Second,
	}
	if decision/1000 >= matcher {
		return t, Refusal("gate-deadlines-inverted", "decisionTimeoutMs (%d) must be under matcherTimeoutSeconds (%d) times 1000", decision,
			matcher)
	}
	return t, nil
}

// LaunchOf checks a request, and fills in protocol 9's defaults. It does not say whether a host allows it.
func LaunchOf(request *wire.Request) (agent.Launch, *wire.Refusal) {
	r := Value(request)
	extras := &agent.Extras{
		SettingSources: r.SettingSources, Plugins: r.Plugins, Env: Value(r.Env),
		LooseMCP: r.StrictMCPConfig != nil && !*r.StrictMCPConfig, SubagentText: Value(r.ForwardSubagentText),
	}
	l := agent.Launch{
		Settings: api.Settings{Model: Value(r.Model), Mode: cmp.Or(Value(r.PermissionMode), api.ModeDefault), Effort: Value(r.Effort)},
		Resume:   Value(r.Resume), Fork: Value(r.Fork) && r.Resume != nil, Extras: extras,

		OnlyNamedSettings: true, SubagentTextOptIn: true, RenewSystemPrompt: true,
		NoForkNote: true, // a controller would take the note's result for a turn's
	}
	malformed := func(member, value, want string) (agent.Launch, *wire.Refusal) {
		return l, Refusal(wire.FrameMalformed, "request.%s is %q, and must be %s", member, text.Line(value, 100), want)
	}
	for _, source := range r.SettingSources {
		if !slices.Contains([]string{"user", "project", "local"}, source) {
			return malformed("settingSources", source, "user, project or local")
		}
	}
	for _, p := range r.Plugins {
		if p.Type != "local" {
			return malformed("plugins.type", p.Type, "local")
		}
	}
	var ok bool
	can := claude.Program().Capabilities
	l.Thinking, extras.ThinkingTokens, ok = ThinkingOf(r.Thinking)
	switch {
	case !ok:
		return malformed("thinking", string(r.Thinking), ThinkingTypes)
	case l.Effort != "" && !slices.Contains(can.Efforts, l.Effort):
		return malformed("effort", l.Effort, "one of "+strings.Join(can.Efforts, ", "))
	case !slices.Contains(can.Modes, l.Mode):
		return malformed("permissionMode", l.Mode, "one of "+strings.Join(can.Modes, ", "))
	}
	if l.SystemPrompt, l.AppendSystemPrompt, ok = systemPromptOf(r.SystemPrompt); !ok {
		return malformed("systemPrompt", string(r.SystemPrompt), "text, a list of texts, or a preset")
	}
	_ = json.Unmarshal(r.MCPServers, &extras.MCPServers) // the codec has seen that it is an object or absent
	for _, name := range slices.Sorted(maps.Keys(extras.MCPServers)) {
		if name == "" || !isObject(extras.MCPServers[name]) {
			return l, Refusal("mcp-descriptor-invalid", "the MCP server %q needs a name and an object", text.Line(name, 100))
		}
	}
	return l, nil
}

// ThinkingTypes says what [ThinkingOf] takes.
const ThinkingTypes = "of the type adaptive, disabled, or enabled with budgetTokens"

// ThinkingOf returns a setting of [api.Settings] and a budget, either of which may be unset.
func ThinkingOf(raw json.RawMessage) (setting string, tokens int64, ok bool) {
	if raw == nil || string(raw) == "null" { // as it is once stored
		return "", 0, true
	}
	var t struct {
		Type   string  `json:"type"`
		Budget float64 `json:"budgetTokens"` // an integer may arrive as 1.0
	}
	err := json.Unmarshal(raw, &t)
	if t.Type == "enabled" {
		tokens = int64(t.Budget)
	}
	setting = map[string]string{"adaptive": "on", "enabled": "on", "disabled": "off"}[t.Type]
	return setting, tokens, err == nil && setting != "" && t.Budget == float64(uint32(t.Budget))
}

type preset struct {
	Type   string `json:"type"`
	Preset string `json:"preset"`
	Append string `json:"append"`
}

func systemPromptOf(raw json.RawMessage) (replace, add string, ok bool) {
	var (
		blocks []string
		p      preset
	)
	switch {
	case raw == nil, json.Unmarshal(raw, &replace) == nil:
		return replace, "", true
	case json.Unmarshal(raw, &blocks) == nil:
		return strings.Join(blocks, "\n\n"), "", true
	}
	ok = json.Unmarshal(raw, &p) == nil && p.Type == "preset"
	return "", p.Append, ok
}

// Patience is how long a hub asks a host of protocol 9 to wait for a decision. JavaScript's timers end at 24 days.
const Patience = 7 * 24 * time.Hour

// SessionNew is the reverse of [LaunchOf], for a hub.
func SessionNew(session, cwd, workspace string, l agent.Launch) *wire.SessionNew {
	request := &wire.Request{
		Resume: Null(l.Resume), Fork: &l.Fork, ForwardSubagentText: new(true), Thinking: thinking(l.Thinking),
		Model: chosen(l.Model), Effort: chosen(l.Effort), PermissionMode: Null(l.Mode),
	}
	// Strings always encode.
	if l.SystemPrompt != "" {
		request.SystemPrompt, _ = json.Marshal(strings.TrimSpace(l.SystemPrompt + "\n\n" + l.AppendSystemPrompt))
	} else if l.AppendSystemPrompt != "" {
		request.SystemPrompt, _ = json.Marshal(preset{"preset", "claude_code", l.AppendSystemPrompt})
	}
	return &wire.SessionNew{
		Cwd: Null(cwd), WorkspaceKey: Null(workspace), CorrelationID: &session, Request: request,
		Gate: &wire.GateTiming{
			DecisionTimeoutMs:     new(Patience.Milliseconds()),
			MatcherTimeoutSeconds: new(int64((Patience + time.Minute).Seconds())),
		},
	}
}

// SessionConfigure has all of a change but its effort, which protocol 9 sets only at the start.
func SessionConfigure(s api.Settings) *wire.SessionConfigure {
	if s.Thinking == "default" {
		s.Thinking = "on"
	}
	return &wire.SessionConfigure{Model: Null(s.Model), PermissionMode: Null(s.Mode), Thinking: thinking(s.Thinking)}
}

func chosen(setting string) *string {
	if !agent.Chosen(setting) {
		return nil
	}
	return &setting
}

func thinking(setting string) json.RawMessage {
	return map[string]json.RawMessage{"on": []byte(`{"type":"adaptive"}`), "off": []byte(`{"type":"disabled"}`)}[setting]
}

// SettingsOf returns a host's configuration as the API has it.
func SettingsOf(c wire.Config) api.HostSettings {
	return api.HostSettings{
		RepositoryRoot: Value(c.RepositoryRoot), WorkspaceRoot: Value(c.WorkspaceRoot), BranchScheme: Value(c.BranchScheme),
		AgentHome: Value(c.AgentHome), ControllerURL: Value(c.ControllerURL), DecisionURL: Value(c.DecisionURL),
	}
}
