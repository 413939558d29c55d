// Package control is the socket by which the hooks of agents in terminals, and
// the commands that start or watch those, reach their machine's host.
//
// It lies in a folder that only its owner can enter. A token names one process,
// so whoever holds one can speak of that session alone, and none can answer an ask.
package control

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/terminal/tmux"
)

const folder = "hooks"

// Our operations, beside those of [hook.Request].
const (
	OpOpen  = "open"  // make the process a session, unless it is one
	OpCheck = "check" // would that work?
	OpTool  = "tool"  // the event is a call of one of the mesh's tools
)

// From describes a client. Later hosts read what earlier hooks send, so only add members.
type From struct {
	Origin     api.Origin `json:"origin"`
	Agent      string     `json:"agent"`
	AgentPID   int        `json:"agent_pid,omitempty"` // if a wrapper started it, and the token names that
	Cwd        string     `json:"cwd,omitempty"`
	Pane       tmux.Pane  `json:"pane,omitzero"`
	NotifyOnly bool       `json:"notify_only,omitempty"`
	Member     *api.Join  `json:"member,omitempty"`
	Inbox      Inbox      `json:"inbox,omitzero"`
	Run        string     `json:"run,omitempty"`     // of a sandbox, or of a keeper that the client has started with a bridge to Codex
	Resumes    string     `json:"resumes,omitempty"` // for a check: the conversation that the command line names

	Sandboxed bool `json:"sandboxed,omitempty"` // the agent is to run in the sandbox of Run
	ByDoor    bool `json:"by_door,omitempty"`   // a warden passes the event on, and any process inside may have sent it

	Relay string `json:"relay,omitempty"` // an id of the hook's process
	Again bool   `json:"again,omitempty"` // it has sent this event before
}

// Inbox is Claude Code's own socket for messages, which wake it and leave the person's draft alone.
type Inbox struct {
	Socket string `json:"socket"`
	Token  string `json:"token"`
}

// Post writes a text. No reply comes.
func (i Inbox) Post(text string) error {
	conn, err := net.DialTimeout("unix", i.Socket, time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	type object = map[string]any
	lines := json.NewEncoder(conn)
	return errors.Join(lines.Encode(object{"type": "auth", "token": i.Token}), lines.Encode(object{"type": "user", "message": object{"role": "user", "content": text}}))
}

func socketPath(dir home.Dir) string { return dir.Path(folder, "socket") }

// Key makes and checks tokens. It outlives the host, so that they do.
type Key []byte

// LoadKey reads the home's key, and refuses a folder that others could have put it in.
func LoadKey(dir home.Dir) (Key, error) {
	info, err := os.Lstat(dir.Path(folder))
	if err != nil {
		return nil, err
	}
	if !info.IsDir() || !private(info) {
		return nil, fmt.Errorf("%s must be a folder of your own, with the mode 0700", dir.Path(folder))
	}
	return os.ReadFile(dir.Path(folder, "key"))
}

func makeKey(dir home.Dir) (Key, error) {
	if err := os.Mkdir(dir.Path(folder), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	key, err := LoadKey(dir)
	if errors.Is(err, fs.ErrNotExist) {
		key = Key(rand.Text() + rand.Text())
		err = dir.WriteFile(folder+"/key", key)
	}
	return key, err
}

// SaveSettings returns a private file with the settings of a process, and removes those of
// processes that have gone. They may hold keys, and any user can read a command line.
func SaveSettings(dir home.Dir, p proc.ID, settings []byte) (string, error) {
	const suffix = "settings.json"
	files, _ := os.ReadDir(dir.Path(folder)) // the write fails too
	for _, f := range files {
		if strings.HasSuffix(f.Name(), suffix) && !named(f.Name()).Running() {
			_ = os.Remove(dir.Path(folder, f.Name())) // the next start tries again
		}
	}
	name := fmt.Sprintf("%s/%d.%d.%s", folder, p.PID, p.Start, suffix)
	return dir.Path(name), dir.WriteFile(name, settings)
}

// Token returns the one of a process.
func (k Key) Token(p proc.ID) string {
	name := fmt.Sprintf("%d.%d.", p.PID, p.Start)
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(name))
	return name + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// named returns the process that a token, or a file's name, claims to be of.
func named(token string) (p proc.ID) {
	_, _ = fmt.Sscanf(token, "%d.%d.", &p.PID, &p.Start) // a token that is not of this form equals none of ours
	return p
}
