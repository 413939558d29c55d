package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/wire/hook"
)

// restartTime is how long a tool waits for a host to come back.
const restartTime = 10 * time.Second

// ToolResult is the reply to [OpTool].
type ToolResult struct {
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`
}

// MeshCommand returns the command of a member's MCP server. It names no member, as the host goes by the process.
func MeshCommand(exe string, dir home.Dir, canSpawn bool) []string {
	command := []string{exe, "mcp", "--home", string(dir)}
	if canSpawn {
		command = append(command, "--can-spawn")
	}
	return command
}

// UseTool passes a call of this process to the host, and sends the receipt for its result.
func UseTool(dir home.Dir, r mesh.Request) (string, error) {
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return "", err
	}
	r.Key = ids.New()
	event, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		conn, reply, err := exchange(context.Background(), dir, self.ID, hook.Request{Op: OpTool, Event: event, Handoff: true}, From{}, time.Minute)
		if (errors.Is(err, ErrNoHost) || errors.Is(err, errCut)) && time.Since(start) < restartTime {
			continue
		} else if err != nil {
			return "", err
		}
		defer conn.Close()
		var result ToolResult
		if err := json.Unmarshal(reply, &result); err != nil {
			return "", fmt.Errorf("read the host's answer: %w", err)
		} else if result.Error != "" {
			return "", errors.New(result.Error)
		}
		_, _ = io.WriteString(conn, hook.Receipt) // without it, the messages come again
		return result.Text, nil
	}
}
