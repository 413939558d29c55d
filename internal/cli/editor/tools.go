package editor

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

var toolKinds = map[api.ToolKind]string{
	api.ToolShell: "execute", api.ToolRead: "read", api.ToolEdit: "edit",
	api.ToolSearch: "search", api.ToolFetch: "fetch", api.ToolNetwork: "fetch", api.ToolAgent: "think",
}

func markdownContent(markdown string) object {
	return object{"type": "content", "content": textBlock(markdown)}
}

// toolCalls shows a thread's tool calls in the editor. The thread's mu guards it.
type toolCalls struct {
	out       *output
	download  func(*api.Blob) ([]byte, error)
	session   *api.Session // the thread's, which it keeps up to date
	folder    string       // the editor's
	otherCopy bool         // the session works in another copy of that folder

	open map[string]bool // by id: announced and without a result; true for a subagent's
}

// shown reports whether the editor shows a call as running.
func (c *toolCalls) shown(id string) bool {
	_, open := c.open[id]
	return open
}

// describe is a call as ACP shows it.
func (c *toolCalls) describe(id string, tool *api.Tool) (call object, content []object) {
	title := strings.TrimSpace(tool.Name + " " + tool.Summary)
	if tool.Kind == api.ToolShell {
		title = cmp.Or(tool.Command, title)
	}
	call = object{"toolCallId": id, "title": ui.Reveal(title), "kind": cmp.Or(toolKinds[tool.Kind], "other")}
	if tool.Input != nil {
		call["rawInput"] = tool.Input
	}
	file := c.editorPath(tool.Path)
	if file != "" {
		call["locations"] = []object{{"path": file}}
	}
	if tool.Diff != "" {
		content = diffs(file, tool.Diff)
		call["content"] = content
	}
	return call, content
}

// editorPath is the editor's path for one of the session's files.
func (c *toolCalls) editorPath(file string) string {
	if file != "" && !path.IsAbs(file) {
		file = path.Join(c.session.Cwd, file)
	}
	if rest, inside := strings.CutPrefix(file, c.session.Cwd+"/"); inside && c.otherCopy {
		return path.Join(c.folder, rest)
	}
	return file
}

// diffs gives each hunk as the text before and after. What is not one file's hunks is shown as it is.
func diffs(file, unified string) (content []object) {
	verbatim := []object{markdownContent(fence("diff", unified))}
	if file == "" || !strings.HasPrefix(unified, "@@") || strings.Contains(unified, "\n+++ ") {
		return verbatim
	}
	for hunk := range strings.SplitSeq(unified, "\n@@") {
		var before, after strings.Builder
		_, body, _ := strings.Cut(hunk, "\n")
		for line := range strings.SplitSeq(strings.TrimSuffix(body, "\n"), "\n") {
			line = cmp.Or(line, " ") + "\n"
			switch line[0] {
			case ' ':
				before.WriteString(line[1:])
				after.WriteString(line[1:])
			case '-':
				before.WriteString(line[1:])
			case '+':
				after.WriteString(line[1:])
			case '\\': // no newline at the end
			default:
				return verbatim
			}
		}
		diff := object{"type": "diff", "path": file, "newText": after.String()}
		if before.Len() > 0 {
			diff["oldText"] = before.String()
		}
		content = append(content, diff)
	}
	return content
}

func (c *toolCalls) start(e api.Event) {
	call, _ := c.describe(e.Tool.ID, e.Tool)
	call["status"] = "in_progress"
	c.announce(e.Tool.ID, e.Parent != "", call)
	var list struct {
		Todos []struct{ Content, Status string }
	}
	if e.Tool.Name == "TodoWrite" && e.Parent == "" && json.Unmarshal(e.Tool.Input, &list) == nil {
		entries := []object{}
		for _, todo := range list.Todos {
			entries = append(entries, object{"content": todo.Content, "status": todo.Status, "priority": "medium"})
		}
		c.out.update("plan", object{"entries": entries})
	}
}

// announce shows a call once, whether its event or its ask comes first.
func (c *toolCalls) announce(id string, nested bool, call object) {
	if _, known := c.open[id]; !known {
		c.open[id] = nested
		c.out.update("tool_call", call)
	}
}

func (c *toolCalls) result(e api.Event) {
	call, _ := c.describe(e.Tool.ID, e.Tool)
	c.announce(e.Tool.ID, false, call) // after a resume, the editor may have missed the call
	var content []object
	if e.Text != "" && (e.Tool.Kind != api.ToolEdit || e.Tool.Failed) { // content would replace the diff
		content = append(content, markdownContent(fence("", ui.Clean(e.Text))))
	}
	if e.Blob != nil {
		content = append(content, markdownContent("This is only the start. `reins logs "+c.session.ID+"` prints it all in a pipe."))
	}
	for _, image := range e.Images {
		if data, err := c.download(&image); err == nil {
			content = append(content, object{"type": "content", "content": object{"type": "image", "mimeType": image.MediaType, "data": data}})
		}
	}
	c.finish(e.Tool.ID, e.Tool.Failed, content)
}

func (c *toolCalls) finish(id string, failed bool, content []object) {
	update := object{"toolCallId": id, "status": "completed"}
	if failed {
		update["status"] = "failed"
	}
	if content != nil {
		update["content"] = content
	}
	delete(c.open, id)
	c.out.update("tool_call_update", update)
}

// abandon fails those that a turn left without a result. A background subagent's outlive the turn.
func (c *toolCalls) abandon(nestedToo bool) {
	for id, nested := range c.open {
		if nestedToo || !nested {
			c.finish(id, true, nil)
		}
	}
}
