package workspace

import (
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// privateSettings beat the repository's and the user's inside.
var privateSettings = []setting{
	// The objects are borrowed, and nothing should run on after a command.
	{key: "gc.auto", value: "0"},
	{key: "maintenance.auto", value: "false"},
	{key: "core.fsmonitor", value: ""},
	{key: "core.splitindex", value: "false"},
	{key: "lfs.storage", value: "lfs"},
	// No key is inside.
	{key: "commit.gpgsign", value: "false"},
	{key: "tag.gpgsign", value: "false"},
	{key: "tag.forcesignannotated", value: "false"},
	{key: "push.gpgsign", value: "false"},
}

var (
	// A proxy goes too, since the sandbox's own is the only way out.
	credentialKey = lazy.MustCompile(`^credential\.|\.[^.]*(extraheader|cookiefile|proxy|sslkey|pass|password|passwd|token|secret|api-?key)$`)
	// A token often stands where the user's name would.
	webLogin = lazy.MustCompile(`(?i)(https?://)[^/\s]*@`)
	password = lazy.MustCompile(`(://[^/\s:@]*):[^/\s]*@`)
)

// privateConfig returns the settings of the private folder.
func (p *PrivateGit) privateConfig(g git) []byte {
	settings := slices.DeleteFunc(withoutCredentials(g.config), func(s setting) bool { return s.key == "extensions.refstorage" })
	// These may come from a file that is hidden inside.
	for _, key := range []string{"user.name", "user.email"} {
		if value := g.last(key); value != "" {
			settings = append(settings, setting{key: key, value: value})
		}
	}
	if len(p.record.Masked) > 0 { // or in a sparse checkout git would look at a mask again
		settings = append(settings, setting{key: "sparse.expectfilesoutsideofpatterns", value: "true"})
	}
	return repositoryConfig(append(settings, privateSettings...))
}

func withoutCredentials(settings []setting) (clean []setting) {
	withoutLogin := func(s string) string {
		if !strings.Contains(s, "@") {
			return s
		}
		return password.ReplaceAllString(webLogin.ReplaceAllString(s, "$1"), "$1@")
	}
	for _, s := range settings {
		if !credentialKey.MatchString(s.key) {
			s.key, s.value = withoutLogin(s.key), withoutLogin(s.value)
			clean = append(clean, s)
		}
	}
	return clean
}
