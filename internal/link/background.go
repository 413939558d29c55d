package link

import "github.com/reins/reins/api"

// ListBackground asks what a run has in the background.
type ListBackground struct {
	Run string `json:"run"`
}

func (ListBackground) LinkMethod() Method[[]api.BackgroundCommand] {
	return Method[[]api.BackgroundCommand]{Name: "background", member: "commands"}
}

// BackgroundCommand names one of those, by its id or a prefix of that.
type BackgroundCommand struct {
	Run     string `json:"run"`
	Command string `json:"command"`
}

// ReadBackground asks for the end of its output.
type ReadBackground struct{ BackgroundCommand }

func (ReadBackground) LinkMethod() Method[api.BackgroundOutput] {
	return Method[api.BackgroundOutput]{Name: "background_output", member: "output"}
}

// StopBackground ends it.
type StopBackground struct{ BackgroundCommand }

func (StopBackground) LinkMethod() Method[api.BackgroundCommand] {
	return Method[api.BackgroundCommand]{Name: "background_stop", member: "command"}
}

// OpenTunnel has a host dial a tunnel to the hub. It is answered once that has been accepted.
type OpenTunnel struct {
	Tunnel  string `json:"tunnel"`
	Replica string `json:"replica,omitempty"` // that waits for it
}

func (OpenTunnel) LinkMethod() Method[Done] { return Method[Done]{Name: "tunnel"} }
