package link

import "github.com/reins/reins/api"

// Land is the request of an [api.JobLand].
type Land struct {
	api.NewLanding
	Title string `json:"title,omitempty"` // the session's, for a commit that has no message
	Check string `json:"check,omitempty"` // the session's own, which stands in where the repository names none
	Guest bool   `json:"guest,omitempty"` // no admin asks, on a guarded host, so nothing is signed with its owner's key
}
