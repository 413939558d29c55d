package cmdutil

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// RefusedAs reports whether err is the hub's refusal with one of these codes.
func RefusedAs(err error, codes ...string) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && slices.Contains(codes, problem.Code)
}

// ExitCode is an error that has been explained already, and only sets the status.
type ExitCode int

const (
	ExitError       ExitCode = 1
	ExitUsage       ExitCode = 2
	ExitNeedsYou    ExitCode = 10
	ExitFailed      ExitCode = 11
	ExitTimeout     ExitCode = 12
	ExitInterrupted ExitCode = 130
)

func (c ExitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// UsageError is a mistake in the command line. It exits 2 and points to the command's help.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error {
	return UsageError{Err: fmt.Errorf(format, args...)}
}

// AdvisedError is an error whose second line says what to do next.
type AdvisedError struct{ Cause, Advice string }

func (e *AdvisedError) Error() string { return e.Cause + "\n" + e.Advice }

// Explain adds what to do next where the error cannot know it.
func Explain(err error) string {
	text := strings.TrimSpace(err.Error())
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return text + "\nFor a private CA, set SSL_CERT_FILE to its PEM file; on macOS and Windows, add it to the system's store."
	}
	if lost, ok := errors.AsType[*api.UnreachableError](err); ok && !errors.As(err, new(*api.Problem)) {
		if lost.InDoubt {
			return text + "\nStart it with `reins up`, and look at `reins ls` before you repeat this."
		}
		return text + "\nIs it running? Start it with `reins up`."
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Ask != nil && !strings.Contains(text, problem.Ask.AnsweredBy) {
		return text + "\n" + ui.Verdict(*problem.Ask)
	}
	return text
}
