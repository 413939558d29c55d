package claude

import (
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
)

var (
	// loginVariables are how Claude Code logs in and finds its model, and what the host's owner has told it not to send.
	loginVariables = lazy.MustCompile(`(?i)^(ANTHROPIC_.*|CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY)|SKIP_\w+_AUTH|CLIENT_.*)|SSL_CERT_FILE|` +
		`CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC|DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER)|DO_NOT_TRACK)$`)
	// cloudVariables are a cloud's credentials, by the variable that makes it Claude Code's provider. They open more than a model.
	cloudVariables = map[string]lazy.Regexp{
		"CLAUDE_CODE_USE_BEDROCK": lazy.MustCompile(`(?i)^AWS_`),
		"CLAUDE_CODE_USE_VERTEX": lazy.MustCompile(`(?i)^(GOOGLE_APPLICATION_CREDENTIALS|GOOGLE_CLOUD_PROJECT|GCLOUD_PROJECT|` +
			`CLOUD_ML_REGION|VERTEX_REGION_.*)$`),
		"CLAUDE_CODE_USE_FOUNDRY": lazy.MustCompile(`(?i)^AZURE_`),
	}
)

// NeededToLogIn reports whether Claude Code needs one of an environment's variables to reach its model.
func NeededToLogIn(name string, env []string) bool {
	for provider, variables := range cloudVariables {
		if IsOn(env, provider) && variables.MatchString(name) {
			return true
		}
	}
	return loginVariables.MatchString(name)
}

var tuning = lazy.MustCompile(`^((CLAUDE_CODE_)?DISABLE_\w+|API_TIMEOUT_MS|CLAUDE_CODE_(MAX_OUTPUT_TOKENS|SUBAGENT_MODEL|USE_MANTLE))$`)

// NeededInSandbox is [NeededToLogIn], with the switches that a gateway may depend on, and with no more of AWS than is used.
func NeededInSandbox(name string, env []string) bool {
	if strings.HasPrefix(name, "AWS_") && (IsOn(env, "CLAUDE_CODE_USE_BEDROCK") || IsOn(env, "CLAUDE_CODE_USE_MANTLE")) {
		return agent.Getenv(env, "AWS_BEARER_TOKEN_BEDROCK") == "" || name == "AWS_BEARER_TOKEN_BEDROCK" || strings.HasSuffix(name, "_REGION")
	}
	return NeededToLogIn(name, env) || tuning.MatchString(name)
}

// IsOn reports whether one of Claude Code's switches is.
func IsOn(env []string, name string) bool {
	value := agent.Getenv(env, name)
	return value != "" && value != "0" && value != "false"
}
