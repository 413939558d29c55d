package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// questions raises the model's questions as asks. Codex waits for the answer to a blocking one, and
// takes that to an async one as a message. The open ones are among the core's asks.
type questions struct {
	core    *rpc.Core
	desk    *desk // may be nil
	threads *threads
}

type blockingQuestion struct {
	ID, Header, Question string
	IsOther, IsSecret    bool
	Options              []api.Option
}

type asyncQuestion struct {
	Title   string
	Options []string
}

func (qs *questions) askBlocking(id json.RawMessage, r *request, out *agent.Output) {
	o, h := origin{Thread: r.ThreadID, Turn: r.TurnID}, &rpc.Held{Request: id, Kind: api.AskQuestion}
	for _, q := range r.Questions {
		o.Names = append(o.Names, q.ID)
		h.Questions = append(h.Questions, api.Question{Header: q.Header, Prompt: q.Question, Options: q.Options, AllowText: q.IsOther})
	}
	h.Form = o.form()
	// An answer is stored in the log, which is no place for a secret.
	switch secret := slices.ContainsFunc(r.Questions, func(q blockingQuestion) bool { return q.IsSecret }); {
	case !secret && agent.Number(h.Questions):
		qs.core.Open(out, h, api.Ask{Questions: h.Questions, Subagent: r.ThreadID != qs.threads.Main})
	case qs.desk == nil:
		const why = "These questions could not be shown: there are none, they are too long, or one asks for a secret."
		qs.answerBlocking(h, api.Answer{Message: why}, out)
	case secret:
		qs.desk.callPerson(id, "secret_input", "Codex asks for a secret.", out)
	default:
		qs.desk.callPerson(id, deskOnly, "Codex asks questions that are too long to show.", out)
	}
}

// askAsync raises the questions in a message, and reports whether it had any.
func (qs *questions) askAsync(it *item, out *agent.Output) bool {
	h := &rpc.Held{Kind: api.AskQuestion, Form: origin{Names: []string{it.ID}}.form()}
	for _, q := range it.Questions {
		question := api.Question{Prompt: q.Title, AllowText: true}
		for _, label := range q.Options {
			question.Options = append(question.Options, api.Option{Label: label})
		}
		h.Questions = append(h.Questions, question)
	}
	if !agent.Number(h.Questions) {
		return false
	}
	qs.core.Open(out, h, api.Ask{Questions: h.Questions, Async: true})
	return true
}

func (qs *questions) answerBlocking(h *rpc.Held, answer api.Answer, out *agent.Output) {
	o, answers := decode[origin](h.Form), rpc.Object{}
	if answer.Decision != api.Allow {
		explainRefusal(&qs.core.Conn, qs.desk != nil, h.Request, o, cmp.Or(answer.Message, agent.Declined), out)
	}
	for i, q := range h.Questions {
		for _, value := range answer.Answers[q.ID] {
			if !slices.ContainsFunc(q.Options, func(o api.Option) bool { return o.Label == value }) {
				value = "user_note: " + value
			}
			answers[o.Names[i]] = rpc.Object{"answers": []string{value}}
		}
	}
	qs.core.Respond(out, h.Request, rpc.Object{"answers": answers})
}

// asyncReply returns the message that Codex's own terminal would send.
func asyncReply(h *rpc.Held, answer api.Answer) string {
	if answer.Decision != api.Allow {
		return cmp.Or(answer.Message, agent.Declined)
	}
	var replies []asyncAnswer
	for i, q := range h.Questions {
		for _, value := range answer.Answers[q.ID] {
			replies = append(replies, asyncAnswer{Answer: value, Question: q.Prompt, ID: decode[origin](h.Form).questionID(i)})
		}
	}
	data, _ := json.Marshal(replies) // strings alone, and it escapes a < that would end the tag
	return replyStart + string(data) + replyEnd
}

const replyStart, replyEnd = "<send_user_message_question_reply>\n", "\n</send_user_message_question_reply>"

type asyncAnswer struct {
	Answer   string `json:"answer"`
	Question string `json:"question"`
	ID       string `json:"questionItemId"`
}

func (o origin) place(i int) int {
	if o.Places != nil {
		return o.Places[i]
	}
	return i
}

func (o origin) questionID(i int) string {
	return `["request_user_input_async",` + strconv.Quote(o.Names[0]) + "," + strconv.Itoa(o.place(i)) + "]"
}

// readReplies returns the answers in a message, if that is what it is.
func readReplies(message string) []asyncAnswer {
	if body, ok := strings.CutPrefix(message, replyStart); ok {
		return decode[[]asyncAnswer]([]byte(strings.TrimSuffix(body, replyEnd)))
	}
	return nil
}

// onDeskReplies returns answers in words, and closes their asks.
// The terminal sends one at a time, so the questions that are left become a new ask.
func (qs *questions) onDeskReplies(replies []asyncAnswer, out *agent.Output) string {
	for _, ref := range qs.core.Refs(func(h *rpc.Held) bool { return h.Kind == api.AskQuestion && h.Request == nil && !h.Answered }) {
		h := qs.core.Asks[ref]
		o := decode[origin](h.Form)
		rest, left := &rpc.Held{Kind: api.AskQuestion}, origin{Names: o.Names}
		for i, q := range h.Questions {
			if !slices.ContainsFunc(replies, func(r asyncAnswer) bool { return r.ID == o.questionID(i) }) {
				rest.Questions, left.Places = append(rest.Questions, q), append(left.Places, o.place(i))
			}
		}
		if len(rest.Questions) == len(h.Questions) {
			continue
		}
		qs.core.Close(out, ref, api.AskWithdrawn, answeredAtDesk)
		rest.Form = left.form()
		if agent.Number(rest.Questions) {
			qs.core.Open(out, rest, api.Ask{Questions: rest.Questions, Async: true})
		}
	}
	var lines []string
	for _, r := range replies {
		lines = append(lines, r.Question+" "+r.Answer)
	}
	return strings.Join(lines, "\n")
}
