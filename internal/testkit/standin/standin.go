// Package standin passes for Claude Code on stream-json, for load and for
// faults that the real one cannot be made to show. It uses no network, runs no
// tools and writes only under HOME and in its folder.
//
// It runs one turn for each prompt, to its end: an interrupt is acknowledged
// and changes nothing. The prompt says what the turn prints:
//
//	go N GAP_MS PAD   N messages, GAP_MS apart on average: a [Tick], then PAD times x
//	lines SIZE...     for each size, a message whose text is that many x
//	junk              [NotJSON], [NotText], a message that reads as [JunkText], a frame and a
//	                  control request of type [Unknown], then [ReplyPrefix] and the reply's JSON
//	work TAG STEP...  for say, a message TAG.<index>; for junk, a line of poison; for any other step, a
//	                  Bash call of note STEP TAG.<index>, which waits for its verdict. The input of
//	                  deep nests 9,995 arrays. The step fail ends the turn with a rate limit. See [RecordFile]
//	anything else     ok
package standin

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// version is the release whose protocol is spoken.
const version = "2.1.328"

type object = map[string]any

// frame has the members that we read, of every type of line.
type frame struct {
	Type      string          `json:"type"`
	UUID      string          `json:"uuid"`
	Message   json.RawMessage `json:"message"`
	Response  json.RawMessage `json:"response"`
	RequestID string          `json:"request_id"`
	Request   struct {
		Subtype string               `json:"subtype"`
		Hooks   map[string][]matcher `json:"hooks"`
	} `json:"request"`
}

type matcher struct {
	Callbacks []string `json:"hookCallbackIds"`
}

type agent struct {
	in  *json.Decoder
	out *bufio.Writer // keeps its first error, which the next read reports

	session, cwd, transcript, mode string
	replay                         bool

	hooks   map[string][]matcher
	waiting []frame
	calls   map[string]string // commands, by the id of a request about them
}

// Main runs the stand-in on the process's arguments and standard streams until
// its input ends, and returns the exit status.
func Main() int {
	if err := run(os.Args[1:], os.Stdin, os.Stdout); err != nil && !errors.Is(err, io.EOF) {
		fmt.Fprintln(os.Stderr, "stand-in claude:", err)
		return 1
	}
	return 0
}

func run(args []string, in io.Reader, out io.Writer) error {
	if slices.Contains(args, "--version") || slices.Contains(args, "-v") {
		_, err := fmt.Fprintln(out, version, "(Claude Code)")
		return err
	}
	a := &agent{
		in: json.NewDecoder(in), out: bufio.NewWriterSize(out, 64<<10), calls: map[string]string{},
		session: option(args, "--session-id", option(args, "--resume", uuid.NewString())),
		mode:    option(args, "--permission-mode", "default"),
		replay:  slices.Contains(args, "--replay-user-messages"),
	}
	if slices.Contains(args, "--fork-session") {
		a.session = uuid.NewString()
	}
	if err := a.createTranscript(); err != nil {
		return fmt.Errorf("create the transcript: %w", err)
	}
	if option(args, "--input-format", "text") != "stream-json" {
		return errors.Join(a.turn(frame{}), a.out.Flush())
	}
	for {
		var err error
		if len(a.waiting) == 0 {
			_, err = a.read()
		} else {
			prompt := a.waiting[0]
			a.waiting = a.waiting[1:]
			err = a.turn(prompt)
		}
		if err != nil {
			return err
		}
	}
}

// option picks one flag out of the many that a caller passes and we ignore.
func option(args []string, name, fallback string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(args) {
			return args[i+1]
		}
	}
	return fallback
}

// createTranscript leaves an empty file where Claude keeps the conversation, since callers look for it.
func (a *agent) createTranscript() error {
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	if a.cwd, err = os.Getwd(); err != nil {
		return err
	}
	folder := filepath.Join(home, ".claude", "projects", regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(a.cwd, "-"))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	a.transcript = filepath.Join(folder, a.session+".jsonl")
	file, err := os.OpenFile(a.transcript, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// read returns the next frame, having queued it if it is a prompt and granted it if it is a request.
func (a *agent) read() (frame, error) {
	var f frame
	if err := a.out.Flush(); err != nil {
		return f, fmt.Errorf("write stdout: %w", err)
	}
	if err := a.in.Decode(&f); err != nil {
		return f, fmt.Errorf("read stdin: %w", err)
	}
	switch f.Type {
	case "user":
		a.waiting = append(a.waiting, f)
		a.lifecycle(f, "queued")
	case "control_request":
		reply := object{}
		if f.Request.Subtype == "initialize" {
			a.hooks = f.Request.Hooks
			reply = object{
				"claude_code_version": version, "pid": os.Getpid(), "current_permission_mode": a.mode,
				"hooks_applied": true, "hook_on_failure_supported": true,
				"models": []object{}, "commands": []object{}, "agents": []object{}, "account": object{},
			}
		}
		a.write("control_response", object{"response": object{"subtype": "success", "request_id": f.RequestID, "response": reply}})
	}
	return f, a.received(f)
}

// ask sends a control request and waits for its reply.
func (a *agent) ask(request object) (json.RawMessage, error) {
	return a.askAs(uuid.NewString(), request)
}

func (a *agent) askAs(id string, request object) (json.RawMessage, error) {
	a.write("control_request", object{"request_id": id, "request": request})
	for {
		f, err := a.read()
		if err != nil {
			return nil, err
		}
		var reply struct {
			RequestID string `json:"request_id"`
		}
		if json.Unmarshal(f.Response, &reply) == nil && reply.RequestID == id {
			return f.Response, nil
		}
	}
}

// encode puts the type first, as Claude does: a reader of a cut line has only its start.
func encode(kind string, members object) string {
	rest, err := json.Marshal(members)
	if err != nil {
		panic(err) // the members are our own, or JSON that was just read
	}
	return `{"type":"` + kind + `",` + string(rest[1:]) + "\n"
}

func (a *agent) put(s string) { _, _ = a.out.WriteString(s) }

func (a *agent) write(kind string, members object) {
	a.put(encode(kind, members))
	_ = a.out.Flush()
}

// say writes a frame of the conversation.
func (a *agent) say(kind string, members object) {
	members["uuid"], members["session_id"] = uuid.NewString(), a.session
	a.write(kind, members)
}
