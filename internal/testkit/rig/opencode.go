package rig

import (
	"fmt"
	"strings"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/testkit"
)

// AddOpenCode puts the real OpenCode on the PATH, set to use the machine's model. Settings are more members for its opencode.json.
// Its models are scripted/m, at a dollar for a thousand tokens, and scripted/gpt-5, which has efforts and edits with apply_patch.
func (m *Machine) AddOpenCode(settings ...string) {
	m.T.Helper()
	m.Link("opencode", testkit.OpenCode(m.T))
	m.T.Cleanup(func() {
		if m.T.Failed() {
			m.T.Logf("OpenCode logged:\n%s", text.Tail(m.ReadFile(".local/share/opencode/log/opencode.log"), 6000))
		}
	})
	// Without an rg, its first search would download one.
	m.WriteFile(".cache/opencode/bin/rg", "#!/bin/sh\nexit 1\n")
	for _, what := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"} {
		m.Env = append(m.Env, "OPENCODE_DISABLE_"+what+"=1")
	}
	m.Env = append(m.Env, "npm_config_offline=true", "npm_config_registry="+m.Model.URL)
	config := fmt.Sprintf(`{"autoupdate": false, "share": "disabled", "snapshot": false, "lsp": false, "formatter": false,
"enabled_providers": ["scripted"], "model": "scripted/m", "small_model": "scripted/m",
"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "dummy-key"}, "models": {
	"m": {"cost": {"input": 1000, "output": 1000}, "modalities": {"input": ["text", "image"], "output": ["text"]}, "limit": {"context": 100000, "output": 4096}},
	"gpt-5": {"variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}}, "limit": {"context": 100000, "output": 4096}}}}}`, m.Model.URL)
	m.WriteFile(".config/opencode/opencode.json", strings.Join(append([]string{config}, settings...), ",\n")+"}\n")
}
