package api

import "slices"

// Feature is something that not every agent can do.
type Feature string

// The features. Every agent streams, asks for permission, and takes queued prompts, attached text and a cancel.
const (
	FeatureSteer        Feature = "steer"         // a prompt can join the running turn
	FeatureResume       Feature = "resume"        // a new run remembers the conversation
	FeatureFork         Feature = "fork"          // a new session can start from a copy of it
	FeatureQuestions    Feature = "questions"     // it asks questions as forms
	FeatureImages       Feature = "images"        // as attachments
	FeaturePDFs         Feature = "pdfs"          // as attachments
	FeatureModel        Feature = "model"         // this and the next two can be set
	FeatureEffort       Feature = "effort"        // how hard the model reasons
	FeatureThinking     Feature = "thinking"      // whether it does at all
	FeatureSystemPrompt Feature = "system_prompt" // can be replaced or added to
	FeatureSchema       Feature = "schema"        // it can be held to a JSON Schema
	FeatureTokens       Feature = "tokens"        // it reports them, so a budget in tokens holds
	FeatureCost         Feature = "cost"          // it reports dollars
)

// Coverage says how many of an agent's tool calls reach the gate.
type Coverage string

// The degrees of coverage.
const (
	GateFull    Coverage = "full"
	GatePartial Coverage = "partial"
)

// Capabilities are what an agent can do under reins.
type Capabilities struct {
	Title       string    `json:"title" doc:"The agent's name for people."`
	Gate        Coverage  `json:"gate" doc:"full: every tool call is judged. partial: some are not."`
	GateMisses  string    `json:"gate_misses,omitempty" doc:"What the gate does not see. With a full gate, that is no tool call."`
	SandboxNote string    `json:"sandbox_note,omitempty" doc:"Which of those gaps a sandbox closes, and which stay."`
	Features    []Feature `json:"features" doc:"steer, resume, fork, questions, images, pdfs, model, effort, thinking, system_prompt, schema, tokens and cost."`
	Modes       []string  `json:"modes"`
	Efforts     []string  `json:"efforts,omitempty" doc:"Absent if they depend on the model."`
	Unstoppable bool      `json:"unstoppable,omitempty" doc:"Its host cannot be asked to end it, only to cancel a turn."`
	Provisional bool      `json:"provisional,omitempty" doc:"The agent says for itself once it has started. It may have fewer features, and more modes."`
}

// Can reports whether the agent has a feature. Of nil, which is an agent that no host has described, it says yes.
func (c *Capabilities) Can(f Feature) bool { return c == nil || slices.Contains(c.Features, f) }
