// Package tools is the MCP server by which a member's agent uses the mesh, and a sandboxed one its way out.
//
// It holds no state and no identity: each call goes to the host, which knows the
// caller by its process. No tool answers an ask.
package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/mesh"
)

const instructions = "You are a member of a mesh of agents. The roster tool says who you are and who else is there. " +
	"Messages from peers come to you by themselves, between tool calls or as a new turn, so after you send a request, end your turn and do not poll."

type (
	inbox struct {
		ID string `json:"id,omitempty" jsonschema:"the id of one message, to read all of it"`
	}
	send struct {
		To   string `json:"to" jsonschema:"a member's name, #channel, or @role for any one of its holders"`
		Text string `json:"text" jsonschema:"at most 32 KiB; in a channel, @name wakes that member"`
	}
	channel struct {
		Channel string `json:"channel" jsonschema:"such as team.api; to join several, * stands for one part and a last > for all below"`
	}
	status struct {
		Activity string `json:"activity" jsonschema:"a few words; empty clears it"`
	}
	attention struct {
		Mode    api.Attention `json:"mode" jsonschema:"open, dnd or focus; for a channel: normal, quiet or muted"`
		Channel string        `json:"channel,omitempty" jsonschema:"one that you have joined"`
	}
	spawn struct {
		Name     string `json:"name"`
		Task     string `json:"task" jsonschema:"it gets this as a message from you"`
		Role     string `json:"role,omitempty"`
		Agent    string `json:"agent,omitempty" jsonschema:"by default the same as yours"`
		Model    string `json:"model,omitempty"`
		Mode     string `json:"mode,omitempty" jsonschema:"by default yours, and never a looser one"`
		Worktree string `json:"worktree,omitempty" jsonschema:"a key, to give it a git worktree of its own; by default it works in your folder"`
		CanSpawn bool   `json:"can_spawn,omitempty"`
	}
	wait struct {
		Name    string `json:"name"`
		Seconds int    `json:"seconds,omitempty" jsonschema:"at most 45, which is the default"`
	}
	stop struct {
		Name string `json:"name"`
	}
)

// Call passes a request to the host, and returns the text for the model.
type Call func(context.Context, mesh.Request) (string, error)

// Options say which tools there are.
type Options struct {
	Mesh     Call // nil unless the agent is a member
	CanSpawn bool
	Outside  RunOutside // nil unless it has a sandbox with a way out
}

// Serve serves on stdin and stdout until they close.
func Serve(ctx context.Context, opts Options) error {
	var settings mcp.ServerOptions
	if opts.Mesh != nil {
		settings.Instructions = instructions
	}
	s := mcp.NewServer(&mcp.Implementation{Name: mesh.Server, Version: build.Version()}, &settings)
	if opts.Mesh != nil {
		addMesh(server{s, opts.Mesh}, opts.CanSpawn)
	}
	if opts.Outside != nil {
		addOutside(s, opts.Outside)
	}
	return s.Run(ctx, &mcp.StdioTransport{})
}

func addMesh(s server, canSpawn bool) {
	add(s, mesh.OpRoster, "List yourself and the other members, with their roles, presence and channels.",
		func(struct{}) mesh.Request { return mesh.Request{} })
	add(s, mesh.OpInbox, "Take the messages that wait for you, those of quiet channels included, or read one whole.",
		func(in inbox) mesh.Request { return mesh.Request{ID: in.ID} })
	add(s, mesh.OpSend, "Send a message. It never interrupts anyone, and a reply comes to you by itself.",
		func(in send) mesh.Request { return mesh.Request{To: in.To, Text: in.Text} })
	add(s, mesh.OpJoin, "Join a channel, to hear it and to post in it.", func(in channel) mesh.Request { return mesh.Request{Channel: in.Channel} })
	add(s, mesh.OpLeave, "Leave a channel.", func(in channel) mesh.Request { return mesh.Request{Channel: in.Channel} })
	add(s, mesh.OpStatus, "Say what you are doing, for the roster.", func(in status) mesh.Request { return mesh.Request{Text: in.Activity} })
	add(s, mesh.OpAttention, "Choose which channel messages wake you. open: all. dnd: mentions, and the rest comes with your next turn. "+
		"focus, or quiet for one channel: mentions, and the rest waits for the inbox tool. muted: none arrives.",
		func(in attention) mesh.Request { return mesh.Request{Attention: in.Mode, Channel: in.Channel} })
	if canSpawn {
		add(s, mesh.OpSpawn, "Start another agent on your machine, as a member, and give it a task.", func(in spawn) mesh.Request {
			return mesh.Request{
				Member: api.Join{Name: in.Name, Role: in.Role, CanSpawn: in.CanSpawn}, Text: in.Task, Agent: in.Agent,
				Settings: api.Settings{Model: in.Model, Mode: in.Mode}, Worktree: in.Worktree,
			}
		})
		add(s, mesh.OpWait, "Wait until an agent that you spawned is done or needs a person, and get what it said last.",
			func(in wait) mesh.Request { return mesh.Request{To: in.Name, Seconds: in.Seconds} })
		add(s, mesh.OpStop, "Stop an agent that you spawned.", func(in stop) mesh.Request { return mesh.Request{To: in.Name} })
	}
}

type server struct {
	*mcp.Server
	call Call
}

// add refuses an argument that the tool does not have.
func add[In any](s server, op, description string, request func(In) mesh.Request) {
	mcp.AddTool(s.Server, &mcp.Tool{Name: op, Description: description}, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		r := request(in)
		r.Op = op
		text, err := s.call(ctx, r)
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}
