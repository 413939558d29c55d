package launch

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/home"
	wire "github.com/reins/reins/wire/link"
)

func TestNarrow(t *testing.T) {
	inherited := strings.Fields(`PATH=/bin SECRET=s lc_all=C https_proxy=http://me:p@ss@proxy:1 NODE_TLS_REJECT_UNAUTHORIZED=0
		npm_config_//host/:_authToken=t REINS_TOKEN=t CLAUDECODE=1 PWD=/old MAX_THINKING_TOKENS=9 ANTHROPIC_API_KEY=k AWS_PROFILE=p`)
	for name, c := range map[string]struct {
		config home.HostConfig
		asked  *wire.Env
		more   string
		want   string
	}{
		"a hub's default": {
			want: "PATH=/bin SECRET=s lc_all=C https_proxy=http://me:p@ss@proxy:1 NODE_TLS_REJECT_UNAUTHORIZED=0 npm_config_//host/:_authToken=t " +
				"MAX_THINKING_TOKENS=9 ANTHROPIC_API_KEY=k AWS_PROFILE=p",
		},
		"a controller's default": {asked: &wire.Env{}, want: "PATH=/bin lc_all=C https_proxy=http://proxy:1 ANTHROPIC_API_KEY=k"},
		"with a cloud": {
			more: "CLAUDE_CODE_USE_BEDROCK=1", asked: &wire.Env{},
			want: "PATH=/bin lc_all=C https_proxy=http://proxy:1 ANTHROPIC_API_KEY=k AWS_PROFILE=p CLAUDE_CODE_USE_BEDROCK=1",
		},
		"inherit": {
			config: home.HostConfig{Env: "inherit"},
			asked:  &wire.Env{ExtraDeniedKeys: []string{"secret"}},
			want:   "PATH=/bin lc_all=C https_proxy=http://me:p@ss@proxy:1 NODE_TLS_REJECT_UNAUTHORIZED=0 npm_config_//host/:_authToken=t ANTHROPIC_API_KEY=k AWS_PROFILE=p",
		},
		"the list": {config: home.HostConfig{Env: home.EnvAllowList}, want: "PATH=/bin lc_all=C https_proxy=http://proxy:1"},
		"the owner's additions": {
			config: home.HostConfig{Env: home.EnvAllowList, EnvKeep: []string{"SECRET", "HTTPS_PROXY", "REINS_TOKEN"}},
			want:   "PATH=/bin SECRET=s lc_all=C https_proxy=http://me:p@ss@proxy:1",
		},
		"a controller's": {
			config: home.HostConfig{Env: home.EnvAllowList},
			asked: &wire.Env{
				ExtraAllowedKeys: []string{"SECRET", "NODE_TLS_REJECT_UNAUTHORIZED", "REINS_TOKEN"}, ExtraDeniedKeys: []string{"LC_ALL", "HTTPS_PROXY"},
				ExtraEnv: map[string]string{"PATH": "/opt", "CLAUDECODE": "1", "claude_pid": "1", "MAX_THINKING_TOKENS": "1"},
			},
			want: "SECRET=s PATH=/opt",
		},
	} {
		if diff := cmp.Diff(strings.Fields(c.want+" PWD=/work"), narrow(append(slices.Clip(inherited), strings.Fields(c.more)...), c.config, c.asked, "/work")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
