package launch

import (
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/home"
	p9 "github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/sandbox/warden"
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
		case harmless.MatchString(name), named(asked.ExtraAllowedKeys, name), listByDefault && claude.NeededToLogIn(name, inherited):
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

// toolchains say where compilers and package managers are, and where they fetch from. A sandbox gets them beside the allow-list.
var toolchains = lazy.MustCompile(anyName(`
	GO(ROOT|FLAGS|PROXY|PRIVATE|NOPROXY|NOSUMDB|SUMDB|TOOLCHAIN|OS|ARCH) CGO_ENABLED CC CXX PKG_CONFIG_PATH RUSTUP_(HOME|TOOLCHAIN)
	JAVA_HOME ANDROID_HOME DOTNET_ROOT VIRTUAL_ENV CONDA_PREFIX (PYENV|RBENV)_(ROOT|VERSION) NVM_DIR VOLTA_HOME ASDF_(DIR|DATA_DIR)
	PIP_INDEX_URL UV_(DEFAULT_INDEX|INDEX_URL) SSL_CERT_FILE (REQUESTS|CURL)_CA_BUNDLE NIX_SSL_CERT_FILE LOCALE_ARCHIVE
	GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL) GIT_CONFIG_(GLOBAL|NOSYSTEM) DO_NOT_TRACK`))

// sandboxEnv returns the environment of a sandbox's warden. That is the agent's, but that it has the machine's own proxy.
func sandboxEnv(inherited []string, config home.HostConfig, needs agent.Needs, cwd string) []string {
	config.Env = home.EnvAllowList
	listed := narrow(inherited, config, nil, cwd)
	env := slices.DeleteFunc(slices.Clone(inherited), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		switch {
		case named(parentMarks, name), strings.HasPrefix(name, "REINS_"), named(sandbox.CacheVariables, name), name == "XDG_RUNTIME_DIR":
			return true
		case named(config.EnvKeep, name), needs.Inherits != nil && needs.Inherits(name), strings.HasSuffix(strings.ToUpper(name), "_PROXY"):
			return false
		}
		// The allow-list goes by prefixes, and so would let the likes of NODE_AUTH_TOKEN through.
		return !slices.Contains(listed, entry) && !toolchains.MatchString(name) || secret.Keep([]string{entry}) != nil
	})
	// Node's own fetch takes no proxy unless it is told to.
	set := slices.Concat([]string{"PWD=" + cwd, "TMPDIR=/tmp", "TMP=/tmp", "TEMP=/tmp", "NODE_USE_ENV_PROXY=1", warden.OneProcessor},
		sandbox.GoCaches, sandbox.QuietTools, needs.Env)
	for _, entry := range set {
		name, _, _ := strings.Cut(entry, "=")
		env = agent.Without(env, name)
	}
	return append(env, set...)
}
