package claude

import (
	"encoding/json"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// control makes control requests of Claude, and remembers those that it has not answered yet.
type control struct {
	LastRequest int                `json:"last_request"`
	Requests    map[string]request `json:"requests"` // by id
}

// request is a control request of ours.
type request struct {
	Subtype  string       `json:"subtype"`
	Settings api.Settings `json:"settings,omitzero"`
	Turn     int          `json:"turn,omitempty"`   // of a price: how many turns had been billed, or startingTotals
	Guards   bool         `json:"guards,omitempty"` // it changes the [guards]
	Then     *hookReply   `json:"then,omitempty"`   // a reply that waits for that change
}

func (c *control) send(out *agent.Output, r request, members object) {
	c.LastRequest++
	id := "reins-" + strconv.Itoa(c.LastRequest)
	c.Requests[id] = r
	members["subtype"] = r.Subtype
	write(out, object{"type": "control_request", "request_id": id, "request": members})
}

// answered returns the request that a response is for, if that is one of ours.
func (c *control) answered(id string) (request, bool) {
	r, ours := c.Requests[id]
	delete(c.Requests, id)
	return r, ours
}

// object is a JSON object that we write.
type object = map[string]any

func write(out *agent.Output, frame object) {
	line, err := json.Marshal(frame)
	if err != nil {
		// Claude exits on a line that is not JSON, so nothing is better than half.
		out.End(api.CodeInternal, "reins could not encode a message for Claude Code: "+err.Error())
		return
	}
	out.Writes = append(out.Writes, append(line, '\n'))
}

func respond(out *agent.Output, id string, response object) {
	write(out, object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": response}})
}

func refuse(out *agent.Output, id, why string) {
	write(out, object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": why}})
}
