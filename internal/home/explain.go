package home

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// expected says what each key takes, in the words of someone who writes TOML.
var expected = map[string]string{
	"version":             "a whole number",
	"hub":                 "a table, [hub]",
	"hub.listen":          `text in quotes, such as "127.0.0.1:7433"`,
	"hub.db":              "text in quotes",
	"hub.public_url":      "text in quotes",
	"hub.tls_cert":        "a path in quotes",
	"hub.tls_key":         "a path in quotes",
	"hub.insecure_http":   "true or false, without quotes",
	"hub.mesh_hops":       "a whole number",
	"hub.mesh_wakes":      "a whole number",
	"hub.drain_delay":     `a time in quotes, such as "5s"`,
	"log":                 "a table, [log]",
	"log.format":          `"text" or "json"`,
	"log.level":           `"debug", "info", "warn" or "error"`,
	"hub.keep":            `days in quotes, such as "90d", or "forever"`,
	"host":                "a table, [host]",
	"host.name":           "text in quotes",
	"host.hub":            "text in quotes",
	"host.roots":          `a list of folders, such as ["~/code"]`,
	"host.labels":         `a list, such as ["gpu", "linux"]`,
	"host.max_sessions":   "a whole number, without quotes",
	"host.park_after":     `a time in quotes, such as "30m", or 0`,
	"host.journal_mib":    "a whole number, without quotes",
	"host.allow":          `a list, such as ["bypass"]`,
	"host.env":            `"inherit" or "allowlist"`,
	"host.keep_worktrees": `days in quotes, such as "30d", or "forever"`,
	"host.env_keep":       `a list of names, such as ["ANTHROPIC_API_KEY"]`,
	"agents":              "tables with names, such as [agents.my-agent]",
	"agents.command":      commandExample,
	"notify":              "tables with double brackets, [[notify]]",
	"notify.ntfy":         "a URL in quotes",
	"notify.token":        "text in quotes",
	"notify.webhook":      "a URL in quotes",
	"notify.secret":       "text in quotes",
	"notify.on":           `a list, such as ["ask", "failed"]`,

	"host.sandbox":           `"always"`,
	"host.sandbox_write":     `a list of paths, such as ["~/.gradle"]`,
	"host.sandbox_read":      `a list of paths, such as ["~/.npmrc"]`,
	"agents.sandbox_write":   `a list of paths, such as ["~/.my-agent"]`,
	"agents.sandbox_domains": `a list of names, such as ["api.example.com"]`,

	"protocol9":                 "a table, [protocol9]",
	"protocol9.repository_root": "a path in quotes",
	"protocol9.workspace_root":  "a path in quotes",
	"protocol9.workspace_key":   "text in quotes",
	"protocol9.branch_scheme":   `text in quotes, such as "{repo}/{key}"`,
	"protocol9.agent_home":      "a path in quotes",
	"protocol9.controller_url":  "a URL in quotes",
	"protocol9.decision_url":    "a URL in quotes",
}

// keysBeside lists the keys of the table that an unknown one is in.
func keysBeside(unknown []string) string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(expected)) {
		if name, ok := strings.CutPrefix(key, unknown[0]+"."); ok {
			keys = append(keys, name)
		}
	}
	if len(keys) == 0 {
		return "settings go under [hub], [host], [log], [agents.NAME], [protocol9] or [[notify]]"
	}
	return unknown[0] + " takes " + strings.Join(keys, ", ")
}

func explain(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return fmt.Errorf("line %d: unknown key %q; %s", line, strings.Join(first.Key(), "."), keysBeside(first.Key()))
	}
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := bad.Position()
	key, reason := strings.Join(bad.Key(), "."), strings.TrimPrefix(bad.Error(), "toml: ")
	want := expected[key]
	if path := bad.Key(); len(path) > 1 && path[0] == "agents" {
		want = "a table with the agent's name, such as [agents.my-agent], with its command below"
		if len(path) > 2 {
			want = expected["agents."+strings.ToLower(path[2])]
		}
	}
	if want != "" && strings.HasPrefix(reason, "cannot ") {
		return fmt.Errorf("line %d: %s must be %s", line, key, want)
	}
	if strings.Contains(bad.String(), "\u00a0") { // it comes with text copied from a web page
		reason += "; there is a no-break space (U+00A0) near it: type a plain one"
	}
	return fmt.Errorf("line %d: %s", line, reason)
}
