package rig

import (
	"os/exec"
	"strings"

	"github.com/reins/reins/internal/testkit"
)

// AddGemini puts the real Gemini CLI on the PATH, set to use the machine's model. Settings are more members for its settings.json.
func (m *Machine) AddGemini(settings ...string) {
	m.T.Helper()
	node, err := exec.LookPath("node")
	if err != nil {
		testkit.Missing(m.T, "node")
	}
	m.Link("node", node)
	m.Link("gemini", testkit.Gemini(m.T))
	m.Env = append(m.Env, "GOOGLE_GEMINI_BASE_URL="+m.Model.URL, "GEMINI_API_KEY=dummy-key")
	const config = `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-flash"},
"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}`
	m.WriteFile(".gemini/settings.json", strings.Join(append([]string{config}, settings...), ",\n")+"}\n")
}
