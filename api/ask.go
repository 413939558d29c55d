package api

import "time"

// AskKind says what an ask wants from a person.
type AskKind string

// The kinds of ask.
const (
	AskPermission AskKind = "permission"
	AskQuestion   AskKind = "question"
	AskPlan       AskKind = "plan"
)

// AskState is how far an ask has come.
type AskState string

// An ask is open, then answered and delivered. It may end in another way at either step.
const (
	AskOpen      AskState = "open"
	AskAnswered  AskState = "answered"  // the hub has the answer, the agent not yet
	AskDelivered AskState = "delivered" // the agent has it
	AskWithdrawn AskState = "withdrawn" // the agent stopped waiting, and got no answer
	AskExpired   AskState = "expired"   // the time-out denied it
	AskUncertain AskState = "uncertain" // the agent may have got it; it is never sent again
)

// Ask is something that waits for a person. It holds all that is needed to answer it.
type Ask struct {
	ID      string   `json:"id"`
	Session string   `json:"session"`
	Kind    AskKind  `json:"kind" doc:"permission, question or plan."`
	State   AskState `json:"state" doc:"open, answered, delivered, withdrawn, expired or uncertain."`

	Tool      *Tool      `json:"tool,omitempty"`
	Questions []Question `json:"questions,omitempty"`
	Plan      string     `json:"plan,omitempty" doc:"Markdown."`
	Reason    string     `json:"reason,omitempty" doc:"Why a person is asked."`
	Rule      string     `json:"rule,omitempty" doc:"The gate's rule that holds the call."`
	Similar   *Offer     `json:"similar,omitempty" doc:"What allowing similar calls would cover. Absent if that is not on offer."`
	Subagent  bool       `json:"subagent,omitempty"`
	Async     bool       `json:"async,omitempty" doc:"The agent does not wait. The answer reaches it as a message."`
	Dialog    *Dialog    `json:"dialog,omitempty" doc:"It is on a terminal's screen too, and may be answered there."`

	Answer     *Answer    `json:"answer,omitempty"`
	AnsweredBy string     `json:"answered_by,omitempty" doc:"The user, and the token's name in brackets."`
	AnsweredAt *time.Time `json:"answered_at,omitempty"`
	Outcome    string     `json:"outcome,omitempty" doc:"Why it was withdrawn, expired or is uncertain."`
	CreatedAt  time.Time  `json:"created_at"`
	ExpiresAt  *time.Time `json:"expires_at,omitempty"`
}

// OverBudget reports whether the ask is to go on past a budget, and not about one call.
func (a Ask) OverBudget() bool {
	return (a.Rule == RuleSessionBudget || a.Rule == RuleDayBudget || a.Rule == RuleUncountedBudget) && a.Tool != nil && a.Tool.Name == "budget"
}

// QuestionKind says what a question takes.
type QuestionKind string

// The kinds of question.
const (
	QuestionSingle  QuestionKind = "single_select"
	QuestionMulti   QuestionKind = "multi_select"
	QuestionText    QuestionKind = "free_text"
	QuestionConfirm QuestionKind = "confirm"
)

// Question is one part of an ask.
type Question struct {
	ID        string       `json:"id" doc:"q1, q2 and so on."`
	Header    string       `json:"header,omitempty"`
	Prompt    string       `json:"prompt"`
	Kind      QuestionKind `json:"kind" doc:"single_select, multi_select, free_text or confirm."`
	Options   []Option     `json:"options"`
	AllowText bool         `json:"allow_text" doc:"Whether it takes text that is none of the options."`
}

// Option is one choice of a question.
type Option struct {
	ID          string `json:"id"`
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	Preview     string `json:"preview,omitempty"`
}

// Decision is a yes or a no.
type Decision string

// The decisions.
const (
	Allow Decision = "allow"
	Deny  Decision = "deny"
)

// Answer settles an ask. A permission or a plan takes a Decision. Questions
// take Answers for every one of them, or Deny to decline them all.
type Answer struct {
	Decision Decision            `json:"decision,omitempty" enum:"allow,deny"`
	Message  string              `json:"message,omitempty" doc:"With deny: why. The agent reads it."`
	Mode     string              `json:"mode,omitempty" doc:"When allowing a plan: default or acceptEdits, the mode to carry it out in."`
	Similar  Scope               `json:"similar,omitempty" enum:"session,repo,today" doc:"With allow: also make a grant of the ask's offer, for this scope."`
	Delivery Delivery            `json:"delivery,omitempty" enum:"steer,queue" doc:"Of an async ask: join the running turn, which is the default, or start the next."`
	Answers  map[string][]string `json:"answers,omitempty" doc:"By question id. A value is an option's label or id, else free text. The hub stores labels."`
}
