// Package problem makes the hub's refusals, and is the one place where a code gets its HTTP status.
package problem

import (
	"fmt"
	"net/http"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/wire/interaction"
)

var statuses = map[string]int{
	api.CodeUnauthorized:        http.StatusUnauthorized,
	api.CodeForbidden:           http.StatusForbidden,
	api.CodeNotFound:            http.StatusNotFound,
	api.CodeAmbiguous:           http.StatusConflict,
	api.CodeAskSettled:          http.StatusConflict,
	api.CodeSessionBusy:         http.StatusConflict,
	api.CodeNothingToFork:       http.StatusConflict,
	api.CodeNoResult:            http.StatusConflict,
	api.CodeSchemaMismatch:      http.StatusConflict,
	api.CodeNoSnapshot:          http.StatusConflict,
	api.CodeNoWorktree:          http.StatusConflict,
	api.CodeNoHost:              http.StatusConflict,
	api.CodeHostOffline:         http.StatusConflict,
	api.CodeManualRequired:      http.StatusConflict,
	api.CodeNameTaken:           http.StatusConflict,
	api.CodeInboxFull:           http.StatusConflict,
	api.CodeHostInUse:           http.StatusConflict,
	api.CodeQueueFull:           http.StatusConflict,
	api.CodeHostFull:            http.StatusConflict,
	api.CodeHostHeld:            http.StatusConflict,
	api.CodePolicyChanged:       http.StatusConflict,
	api.CodeHostRevoked:         http.StatusConflict,
	agent.CodeConversationInUse: http.StatusConflict,
	api.CodeAgentMissing:        http.StatusConflict,
	api.CodeSandboxUnavailable:  http.StatusConflict,
	api.CodeNotListening:        http.StatusConflict,
	api.CodePreviewUnreachable:  http.StatusConflict,
	api.CodeSandboxRequired:     http.StatusForbidden,
	api.CodePathProtected:       http.StatusForbidden,
	api.CodeGitFailed:           http.StatusBadGateway,
	api.CodeTooLarge:            http.StatusRequestEntityTooLarge,
	api.CodeRateLimited:         http.StatusTooManyRequests,
	api.CodeInternal:            http.StatusInternalServerError,
	api.CodeAgentFailed:         http.StatusBadGateway,
	api.CodePushFailed:          http.StatusBadGateway,
	api.CodeDiskFull:            http.StatusInsufficientStorage,
	api.CodeUnavailable:         http.StatusServiceUnavailable,

	string(interaction.InteractionMismatch): http.StatusConflict,
	string(interaction.ResponseNotAllowed):  http.StatusConflict,
}

// New returns a refusal. A code with no status of its own says that the request is wrong.
func New(code, format string, args ...any) *api.Problem {
	status, ok := statuses[code]
	if !ok {
		status = http.StatusUnprocessableEntity
	}
	return &api.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Of turns a failure into a refusal, and nil into nil.
func Of(f *api.Failure) error {
	if f == nil {
		return nil
	}
	return New(f.Code, "%s", f.Message)
}

// TooLarge refuses something for its size. what starts the sentence.
func TooLarge(what string, limit int64) *api.Problem {
	if limit < 1<<20 {
		return New(api.CodeTooLarge, "%s may have %d KiB at most.", what, limit>>10)
	}
	return New(api.CodeTooLarge, "%s may have %d MiB at most.", what, limit>>20)
}
