package gate

import (
	"testing"

	"github.com/reins/reins/api"
)

func TestRestrictions(t *testing.T) {
	for _, c := range []struct {
		rule                api.Match
		server, images, web bool
	}{
		{rule: api.Match{Tool: "shell", Command: "touch *"}},
		{rule: api.Match{Tool: "mcp"}, server: true},
		{rule: api.Match{Tool: "mcp__db__drop"}, server: true},
		{rule: api.Match{Tool: "mcp__other__*"}},
		{rule: api.Match{Tool: "*drop"}, server: true},
		{rule: api.Match{Tool: "*"}, server: true, images: true, web: true},
		{rule: api.Match{Tool: "fetch"}, web: true},
		{rule: api.Match{Tool: "edit", Path: "docs/**"}, server: true},
		{rule: api.Match{Tool: "read"}, images: true},
		{rule: api.Match{Tool: "read", Path: "**/.env*"}, server: true},
		{rule: api.Match{Tool: "read", Path: "*.{pem,key}"}, server: true},
		{rule: api.Match{Tool: "read", Path: "*.{pem,PNG}"}, server: true, images: true},
		{rule: api.Match{Tool: "read", Path: "~/.private"}, server: true, images: true},
		{rule: api.Match{Tool: "read", Path: "scans/**"}, server: true, images: true},
	} {
		g := Gate{UserHome: "/home/u"}.With([]api.Rule{
			{Action: Deny, Match: c.rule}, {Action: Allow, Match: api.Match{Tool: "*"}}, {Action: Deny, Match: api.Match{Tool: "*"}, Agent: "another"},
		}, nil)
		all := g.Restrictions(Call{Agent: "codex", Workspace: "/w"})
		server, images, web := all.OnTool("mcp__db__*", "mcp"), all.OnTool("view_image", "read").OnImages(), all.OnTool("web_search", "fetch")
		if len(all) != 1 || len(server) > 0 != c.server || len(images) > 0 != c.images || len(web) > 0 != c.web {
			t.Errorf("%+v: %d rules; on a server %d, on images %d, on the web %d", c.rule, len(all), len(server), len(images), len(web))
		}
	}
}
