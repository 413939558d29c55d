package tools

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reins/reins/internal/mesh"
)

// RunOutside asks the host to run a command outside the sandbox, and returns its output. It calls waiting again and again meanwhile.
type RunOutside func(ctx context.Context, command, reason string, waiting func()) (string, error)

type outside struct {
	Command string `json:"command" jsonschema:"one shell command, which runs in your working folder with no input"`
	Reason  string `json:"reason,omitempty" jsonschema:"one sentence for the person, on why it cannot run inside"`
}

// progressTime is how often a waiting call says that it is alive. Some agents give up on one that is silent for a minute.
const progressTime = 10 * time.Second

func addOutside(s *mcp.Server, run RunOutside) {
	tool := &mcp.Tool{
		Name: mesh.OpOutside,
		Description: "Ask a person to run one command outside your sandbox, with their files, logins and network, and get its output. " +
			"It waits for their answer, so use it only for what the sandbox stops, such as git push.",
	}
	mcp.AddTool(s, tool, func(ctx context.Context, call *mcp.CallToolRequest, in outside) (*mcp.CallToolResult, any, error) {
		began, told := time.Now(), time.Now()
		text, err := run(ctx, in.Command, in.Reason, func() {
			if token := call.Params.GetProgressToken(); token != nil && time.Since(told) >= progressTime {
				told = time.Now()
				progress := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: time.Since(began).Seconds()}
				_ = call.Session.NotifyProgress(ctx, progress) // an agent that has gone ends the call
			}
		})
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}
