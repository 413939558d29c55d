package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// lacks completes a sentence about an agent without a feature.
var lacks = map[api.Feature]string{
	api.FeatureSteer:        "takes no prompt in the middle of a turn. Queue it, or interrupt the turn with it.",
	api.FeatureFork:         "cannot copy a conversation. Start a new session.",
	api.FeatureImages:       "takes no images. Put the file in the session's folder and name it in the prompt.",
	api.FeaturePDFs:         "takes no PDFs. Put the file in the session's folder and name it in the prompt.",
	api.FeatureModel:        "has no choice of model. Leave that out.",
	api.FeatureEffort:       "has no choice of effort. Leave that out.",
	api.FeatureThinking:     "has no switch for thinking. Leave that out.",
	api.FeatureSystemPrompt: "takes no system prompt. Put the text in the first prompt.",
	api.FeatureSchema:       "cannot be held to a schema. Use Claude Code or Codex.",
}

// Need refuses a feature that the agent lacks.
func Need(c *api.Capabilities, f api.Feature) *api.Failure {
	if c.Can(f) {
		return nil
	}
	return &api.Failure{Code: api.CodeUnsupported, Message: text.Line(c.Title, 100) + " " + lacks[f]}
}

// Takes refuses an attachment that the agent cannot read.
func Takes(c *api.Capabilities, mediaType string) *api.Failure {
	switch {
	case strings.HasPrefix(mediaType, "image/"):
		return Need(c, api.FeatureImages)
	case mediaType == "application/pdf":
		return Need(c, api.FeaturePDFs)
	}
	return nil
}

// Check refuses a launch that asks for more than the agent has.
func Check(c *api.Capabilities, l Launch) *api.Failure {
	for _, use := range []struct {
		feature api.Feature
		wanted  bool
	}{
		{api.FeatureModel, Chosen(l.Model)},
		{api.FeatureEffort, Chosen(l.Effort)},
		{api.FeatureThinking, Chosen(l.Thinking)},
		{api.FeatureSystemPrompt, l.SystemPrompt+l.AppendSystemPrompt != ""},
		{api.FeatureSchema, l.Schema != ""},
		{api.FeatureFork, l.Fork},
	} {
		if failure := Need(c, use.feature); use.wanted && failure != nil {
			return failure
		}
	}
	notOneOf := func(value, what string, values []string) *api.Failure {
		message := fmt.Sprintf("%q is not %s of %s. Use one of: %s.", value, what, text.Line(c.Title, 100), text.Line(strings.Join(values, ", "), 500))
		return &api.Failure{Code: api.CodeInvalid, Message: message}
	}
	switch {
	case c == nil || c.Provisional:
	case l.Mode != "" && !slices.Contains(c.Modes, l.Mode):
		return notOneOf(l.Mode, "a mode", c.Modes)
	case Chosen(l.Effort) && c.Efforts != nil && !slices.Contains(c.Efforts, l.Effort):
		return notOneOf(l.Effort, "an effort", append(slices.Clip(c.Efforts), "default"))
	}
	return nil
}

// Chosen reports whether a setting is other than the agent's own choice.
func Chosen(value string) bool { return value != "" && value != "default" }
