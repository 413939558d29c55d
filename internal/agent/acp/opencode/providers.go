package opencode

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/workspace"
)

// listing is what OpenCode's catalogue has of a provider.
type listing struct {
	API string
	Env []string
}

// common are the providers whose keys open nothing but a model, so a key in the environment is enough to set one up.
// The catalogue has no address for most of them, and a machine may have no copy of it.
var common = map[string]listing{
	"anthropic":      {"https://api.anthropic.com", []string{"ANTHROPIC_API_KEY"}},
	"cerebras":       {"https://api.cerebras.ai", []string{"CEREBRAS_API_KEY"}},
	"cohere":         {"https://api.cohere.com", []string{"COHERE_API_KEY"}},
	"deepinfra":      {"https://api.deepinfra.com", []string{"DEEPINFRA_API_KEY"}},
	"deepseek":       {"https://api.deepseek.com", []string{"DEEPSEEK_API_KEY"}},
	"fireworks-ai":   {"https://api.fireworks.ai", []string{"FIREWORKS_API_KEY"}},
	"google":         {"https://generativelanguage.googleapis.com", []string{"GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"}},
	"groq":           {"https://api.groq.com", []string{"GROQ_API_KEY"}},
	"minimax":        {"https://api.minimax.io", []string{"MINIMAX_API_KEY"}},
	"mistral":        {"https://api.mistral.ai", []string{"MISTRAL_API_KEY"}},
	"moonshotai":     {"https://api.moonshot.ai", []string{"MOONSHOT_API_KEY"}},
	"openai":         {"https://api.openai.com", []string{"OPENAI_API_KEY"}},
	"opencode":       {"https://opencode.ai", []string{"OPENCODE_API_KEY"}},
	"openrouter":     {"https://openrouter.ai", []string{"OPENROUTER_API_KEY"}},
	"perplexity":     {"https://api.perplexity.ai", []string{"PERPLEXITY_API_KEY"}},
	"togetherai":     {"https://api.together.xyz", []string{"TOGETHER_API_KEY"}},
	"vercel":         {"https://ai-gateway.vercel.sh", []string{"AI_GATEWAY_API_KEY"}},
	"xai":            {"https://api.x.ai", []string{"XAI_API_KEY"}},
	"zai":            {"https://api.z.ai", []string{"ZHIPU_API_KEY"}},
	"github-copilot": {API: "https://api.githubcopilot.com"}, // its variable, GITHUB_TOKEN, opens far more
}

// setup is what the person's own files say of their providers.
type setup struct {
	env               []string
	home, workspace   string
	byID              map[string]*provider
	enabled, disabled []string
}

type provider struct {
	url              string
	hasKey           bool
	variables, files []string
}

func (s *setup) named(id string) *provider {
	if s.byID[id] == nil {
		s.byID[id] = new(provider)
	}
	return s.byID[id]
}

func (s *setup) isPersons(path string) bool {
	return filepath.IsAbs(path) && !workspace.Within(s.workspace, path)
}

func (s *setup) takeFile(path string) {
	if s.isPersons(path) {
		s.take(agent.ReadSettings(path), filepath.Dir(path))
	}
}

var substitution = lazy.MustCompile(`\{(env|file):([^}]+)}`)

// take reads settings whose relative paths start in dir.
func (s *setup) take(written []byte, dir string) {
	var config struct {
		Model    string
		Small    string   `json:"small_model"`
		Enabled  []string `json:"enabled_providers"`
		Disabled []string `json:"disabled_providers"`
		Agent    map[string]struct{ Model string }
		Provider map[string]json.RawMessage
	}
	config.Enabled, config.Disabled = s.enabled, s.disabled
	_ = json.Unmarshal(agent.PlainJSON(written), &config) // OpenCode says what is wrong with them
	s.enabled, s.disabled = config.Enabled, config.Disabled
	models := []string{config.Model, config.Small}
	for _, a := range config.Agent {
		models = append(models, a.Model)
	}
	for _, model := range models {
		if id, _, ok := strings.Cut(model, "/"); ok {
			s.named(id)
		}
	}
	for id, raw := range config.Provider {
		p := s.named(id)
		var own struct {
			listing
			Options struct{ BaseURL, APIKey string }
		}
		_ = json.Unmarshal(substitution().ReplaceAllFunc(raw, func(match []byte) []byte {
			quoted, _ := json.Marshal(s.substitute(p, string(match), dir)) // a string
			return quoted[1 : len(quoted)-1]
		}), &own) // likewise
		p.url, p.hasKey = cmp.Or(own.Options.BaseURL, own.API, p.url), p.hasKey || own.Options.APIKey != ""
		p.variables = append(p.variables, own.Env...)
	}
}

// substitute returns what an {env:} or a {file:} stands for, and notes that the provider needs that.
func (s *setup) substitute(p *provider, match, dir string) string {
	kind, name, _ := strings.Cut(strings.Trim(match, "{}"), ":")
	if kind == "env" {
		p.variables = append(p.variables, name)
		return agent.Getenv(s.env, name)
	}
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(s.home, rest)
	} else if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if !s.isPersons(name) {
		return ""
	}
	p.files = append(p.files, name)
	return strings.TrimSpace(string(agent.ReadSettings(name)))
}

// takeRecent reads the models that the person has last chosen in OpenCode.
func (s *setup) takeRecent(written []byte) {
	var state struct{ Recent []struct{ ProviderID string } }
	_ = json.Unmarshal(written, &state) // they may never have
	for _, model := range state.Recent {
		s.named(model.ProviderID)
	}
}

// access is what the providers that are set up need.
type access struct{ urls, variables, files, logins []string }

func (s *setup) access(logins agent.Table, catalogue []byte) (a access) {
	getenv := func(name string) string { return agent.Getenv(s.env, name) }
	for id := range logins {
		s.named(id)
	}
	for id, l := range common {
		if slices.ContainsFunc(l.Env, func(name string) bool { return getenv(name) != "" }) {
			s.named(id)
		}
	}
	if len(s.byID) == 0 { // it then takes its maker's free models
		s.named("opencode")
	}
	var listed map[string]listing
	_ = json.Unmarshal(catalogue, &listed) // a machine may have none
	for _, id := range slices.Sorted(maps.Keys(s.byID)) {
		p, login := s.byID[id], logins.Table(id)
		l, isCommon := common[id]
		if login.Text("type") == "wellknown" { // the server of an organization's settings
			l.API = id
		} else if s.enabled != nil && !slices.Contains(s.enabled, id) || slices.Contains(s.disabled, id) {
			continue
		} else if !isCommon {
			l = listed[id]
		}
		a.urls = append(a.urls, cmp.Or(p.url, os.Expand(cmp.Or(l.API, cloudURL(id, getenv)), getenv)))
		a.variables, a.files = append(a.variables, p.variables...), append(a.files, p.files...)
		if login != nil {
			a.logins = append(a.logins, id)
		} else if !p.hasKey {
			a.variables = append(a.variables, l.Env...)
		}
		if id == "openai" && login.Text("type") == "oauth" {
			a.urls = append(a.urls, "https://auth.openai.com")
		}
	}
	return a
}

// cloudURL returns the address of a provider that has one for each region or customer.
func cloudURL(id string, getenv func(string) string) string {
	switch id {
	case "amazon-bedrock":
		return "https://bedrock-runtime." + cmp.Or(getenv("AWS_REGION"), "us-east-1") + ".amazonaws.com"
	case "azure":
		if resource := getenv("AZURE_RESOURCE_NAME"); resource != "" {
			return "https://" + resource + ".openai.azure.com"
		}
	}
	return ""
}
