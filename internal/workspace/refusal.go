package workspace

import (
	"errors"
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// The reasons of protocol 9 that an [Error] can carry.
const (
	ProvisionFailed wire.Reason = "workspace-provision-failed"
	ReleaseFailed   wire.Reason = "workspace-release-failed"
	ListFailed      wire.Reason = "workspace-list-failed"
	BranchNotMerged wire.Reason = "branch-not-merged"
	InvalidSetting  wire.Reason = "config-value-invalid"
	PathEscape      wire.Reason = "repository-path-escape"
	PathProtected   wire.Reason = "credential-path-denied"
	ReadFailed      wire.Reason = "repository-read-failed"
)

// Error is a refusal, named for protocol 9 and for the API.
type Error struct {
	Reason wire.Reason
	Code   string
	Detail string
}

func (e *Error) Error() string { return e.Detail }

func refuse(reason wire.Reason, code, format string, args ...any) error {
	return &Error{reason, code, fmt.Sprintf(format, args...)}
}

// named makes err an [Error], unless it is nil or one already.
func named(reason wire.Reason, err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok || err == nil {
		return e
	}
	return &Error{reason, api.CodeGitFailed, err.Error()}
}

// wrap is [named] for a deferred call.
func wrap(reason wire.Reason, err *error) {
	if *err != nil {
		*err = named(reason, *err)
	}
}

// RefusalOf returns an error of this package as protocol 9 sends it, and nil for nil.
func RefusalOf(err error) *wire.Refusal {
	if e := named(ReadFailed, err); e != nil {
		return &wire.Refusal{Reason: e.Reason, Detail: e.Detail}
	}
	return nil
}

// FailureOf returns it as the API does.
func FailureOf(err error) *api.Failure {
	if e := named(ReadFailed, err); e != nil {
		return &api.Failure{Code: e.Code, Message: e.Detail}
	}
	return nil
}

// quoted shows a name that came from outside.
func quoted(name string) string { return fmt.Sprintf("%q", text.Head(name, 100)) }
