package launch

import (
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/home"
	p9 "github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// parentMarks are what an agent leaves on its children. With some, a child of its kind saves no transcript or skips its sandbox.
var parentMarks = []string{
	"CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID",
	"CLAUDE_CODE_EXECPATH", "CLAUDE_CODE_SSE_PORT", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_AGENT_SDK_VERSION", "AI_AGENT",
	"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI",
}

// tuningMarks complete protocol 9's fifteen session markers. People also set them on purpose, so only an allow-list drops them.
var tuningMarks = []string{
	"CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING", "CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING", "CLAUDE_CODE_ENABLE_TASKS",
	"MCP_CONNECTION_NONBLOCKING", "MAX_THINKING_TOKENS",
}

// anyName matches a variable by a list of patterns, in any case.
func anyName(patterns string) string {
	return `(?i)^(` + strings.Join(strings.Fields(patterns), "|") + `)$`
}

// The names of protocol 9's allow-list, less those of Windows, where no host runs.
var (
	harmless = lazy.MustCompile(anyName(`
		HOME CLAUDE_CONFIG_DIR CODEX_HOME USER USERNAME LOGNAME PATH TEMP TMP TMPDIR TERM TERM_PROGRAM TERM_PROGRAM_VERSION COLORTERM COLOR
		LANG TZ NODE npm_command npm_execpath npm_node_execpath NVM_HOME NVM_SYMLINK COREPACK_ENABLE_AUTO_PIN SHELL SSL_CERT_DIR
		SHLVL EDITOR GIT_EDITOR DOTNET_NOLOGO MSBUILDTERMINALLOGGER CLAUDE_CODE_ENABLE_TELEMETRY
		NODE_.* npm_config_.* PROCESSOR_.* XDG_.* LC_.* .*_PROXY`))
	harmful    = lazy.MustCompile(anyName(`NODE_TLS_REJECT_UNAUTHORIZED npm_config_.*(:_authtoken|:_password|:username|:email|_auth)`))
	proxyLogin = lazy.MustCompile(`(?is)^([^=]*_PROXY=(?:\w+://)?).*@`)
)

var (
	// claudeNeeds is how Claude Code logs in and finds its model, and what the host's owner has told it not to send.
	claudeNeeds = lazy.MustCompile(anyName(`
		ANTHROPIC_.* CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY) CLAUDE_CODE_SKIP_\w+_AUTH CLAUDE_CODE_CLIENT_.* SSL_CERT_FILE
		CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER) DO_NOT_TRACK`))
	// cloudNeeds are a cloud's credentials, by the variable that makes it Claude Code's provider. They open more than a model.
	cloudNeeds = map[string]lazy.Regexp{
		"CLAUDE_CODE_USE_BEDROCK": lazy.MustCompile(anyName(`AWS_.*`)),
		"CLAUDE_CODE_USE_VERTEX":  lazy.MustCompile(anyName(`GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT CLOUD_ML_REGION VERTEX_REGION_.*`)),
		"CLAUDE_CODE_USE_FOUNDRY": lazy.MustCompile(anyName(`AZURE_.*`)),
	}
)

func neededToLogIn(name string, inherited []string) bool {
	for provider, needs := range cloudNeeds {
		if chosen := agent.Getenv(inherited, provider); chosen != "" && chosen != "0" && chosen != "false" && needs.MatchString(name) {
			return true
		}
	}
	return claudeNeeds.MatchString(name)
}

// narrow returns what an agent in cwd gets of the host's environment.
// Where a launch has a request of its own for that, the allow-list is the default.
func narrow(inherited []string, config home.HostConfig, request *wire.Env, cwd string) (env []string) {
	asked, listByDefault := p9.Value(request), request != nil && config.Env == ""
	for _, entry := range inherited {
		name, _, _ := strings.Cut(entry, "=")
		if _, set := asked.ExtraEnv[name]; set || named(asked.ExtraDeniedKeys, name) {
			continue
		}
		switch {
		case config.Env != home.EnvAllowList && !listByDefault, named(config.EnvKeep, name):
			env = append(env, entry)
		case harmful.MatchString(name), named(tuningMarks, name):
		case harmless.MatchString(name), named(asked.ExtraAllowedKeys, name), listByDefault && neededToLogIn(name, inherited):
			env = append(env, proxyLogin.ReplaceAllString(entry, "$1"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(asked.ExtraEnv)) {
		env = append(env, name+"="+asked.ExtraEnv[name])
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return named(parentMarks, name) || request != nil && named(tuningMarks, name) || strings.HasPrefix(name, "REINS_") || name == "PWD"
	})
	return append(env, "PWD="+cwd)
}

func named(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}
