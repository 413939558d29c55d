package agent

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"time"
	"unicode/utf8"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

// Bodies past these sizes leave an event as blobs, so that frames and pages stay small. So does an input that nests too deeply.
const (
	inlineText  = 64 << 10
	inlineAsk   = 256 << 10 // a person must see what they approve
	previewText = 8 << 10
)

// Output collects what follows from some lines and commands.
type Output struct {
	Now     time.Time
	Reports []Report
	Writes  [][]byte          // for the agent's stdin, in order
	Deltas  []api.Delta       // never stored
	Blobs   map[string][]byte // by id
	Spent   api.Usage         // by the model, since the host last looked
	Abort   *api.Failure      // set when the run must be ended

	native []byte
}

// From names the agent's line that the next event is made from; nil, none.
func (o *Output) From(line []byte) { o.native = line }

// Report adds r as it is.
func (o *Output) Report(r Report) { o.Reports = append(o.Reports, r) }

// Event adds ev, moving its big bodies into blobs.
func (o *Output) Event(ev api.Event) {
	ev.At = o.Now
	if len(ev.Text) > inlineText {
		ev.Blob = o.Blob([]byte(ev.Text), "text/plain")
		ev.Text = text.Head(ev.Text, previewText)
	}
	ev.Tool = o.fit(ev.Tool, inlineText)
	if ev.Ask != nil {
		ev.Ask.Tool = o.fit(ev.Ask.Tool, inlineAsk)
		ev.Ask.Plan = text.Head(ev.Ask.Plan, inlineAsk)
	}
	if len(o.native) > inlineText || !utf8.Valid(o.native) {
		ev.NativeBlob = o.Blob(append([]byte(nil), o.native...), "text/plain")
	} else {
		ev.Native = string(o.native)
	}
	o.native = nil
	o.Report(Report{Event: &ev})
}

func (o *Output) fit(tool *api.Tool, limit int) *api.Tool {
	if tool == nil || len(tool.Input) <= limit && jsonlimit.Inline.Check(tool.Input) == nil {
		return tool
	}
	short := *tool
	short.Input, short.InputBlob = nil, o.Blob(tool.Input, "application/json")
	short.Command, short.Path, short.Diff = text.Head(tool.Command, limit), text.Head(tool.Path, limit), text.Head(tool.Diff, limit)
	return &short
}

// Notice adds something that reins itself has to say.
func (o *Output) Notice(level api.Level, code, message string) {
	o.Event(api.Event{Kind: api.EventNotice, Text: message, Notice: &api.Notice{Code: code, Level: level}})
}

// Blob keeps data, which the caller must not change afterwards, and returns its address.
func (o *Output) Blob(data []byte, mediaType string) *api.Blob {
	sum := sha256.Sum256(data)
	id := hex.EncodeToString(sum[:])
	if o.Blobs == nil {
		o.Blobs = map[string][]byte{}
	}
	o.Blobs[id] = data
	return &api.Blob{ID: id, Size: int64(len(data)), MediaType: mediaType}
}

// keptInput is how much of a call's input the audit and a checkpoint hold.
const keptInput = 64 << 10

// Kept returns a call that is small enough to store, and is judged the same unless its input had to go.
func Kept(call gate.Call) *gate.Call {
	call.Command = text.Head(call.Command, gate.MaxCommandBytes+utf8.UTFMax)
	if call.Input = bytes.ToValidUTF8(call.Input, []byte("\uFFFD")); len(call.Input) > keptInput || jsonlimit.Inline.Check(call.Input) != nil {
		call.Input = nil
	}
	return &call
}

// Judged reports a verdict of the gate.
func (o *Output) Judged(call gate.Call, verdict gate.Verdict) {
	judged := Judged{At: o.Now, Call: *Kept(call), Verdict: api.Verdict(verdict)}
	if len(call.Input) > 0 && len(judged.Call.Input) == 0 {
		sum := sha256.Sum256(call.Input)
		judged.Digest = hex.EncodeToString(sum[:])
	}
	o.Report(Report{Judged: &judged})
}

// Denied tells of a call that the gate has refused.
func (o *Output) Denied(tool *api.Tool, verdict gate.Verdict) {
	name := text.Line(tool.Name, 100)
	o.Event(api.Event{
		Kind: api.EventNotice, Text: "The gate denied " + name + ". " + verdict.Reason,
		Notice: &api.Notice{Code: NoticeGateDenied, Level: api.LevelWarning},
		Tool:   &api.Tool{ID: tool.ID, Name: name, Kind: tool.Kind, Failed: true},
	})
}

// DeliverPrompt reports that the agent has a prompt.
func (o *Output) DeliverPrompt(id string) {
	o.Report(Report{Prompt: &PromptOutcome{ID: id, State: api.PromptDelivered}})
}

// FailPrompt reports that a prompt will never reach the agent.
func (o *Output) FailPrompt(id, reason string) {
	o.Report(Report{Prompt: &PromptOutcome{ID: id, State: api.PromptFailed, Reason: reason}})
}

// Fail reports that the turn has failed, or could not start. The run goes on.
func (o *Output) Fail(code, message string) {
	o.Report(Report{Failure: &api.Failure{Code: code, Message: message}})
}

// CloseAsk reports an ask's last state.
func (o *Output) CloseAsk(ref string, state api.AskState, outcome string) {
	o.Report(Report{Ask: &AskOutcome{Ref: ref, State: state, Outcome: outcome}})
}

// TakeSettings reports that the members of change that are set are in force.
func (o *Output) TakeSettings(change api.Settings) {
	o.Report(Report{Settings: &SettingsChange{Settings: change}})
}

// RefuseSettings reports that they are not, and why.
func (o *Output) RefuseSettings(change api.Settings, why string) {
	o.Report(Report{Settings: &SettingsChange{Settings: change, Refused: why}})
}

// End asks the host to end the run. The first cause stands.
func (o *Output) End(code, message string) {
	if o.Abort == nil {
		o.Abort = &api.Failure{Code: code, Message: message}
	}
}
