package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
)

const problemType = "application/problem+json"

// Problem is [api.Problem] with the methods that huma needs. Its name is the schema's.
type Problem api.Problem

func (p *Problem) Error() string { return p.Detail }

func (p *Problem) GetStatus() int { return p.Status }

func (p *Problem) ContentType(string) string { return problemType }

// requestProblem is for what huma refuses before a handler runs. It never repeats a value, which may be huge.
func requestProblem(status int, message string, errs ...error) huma.StatusError {
	if status == http.StatusRequestEntityTooLarge {
		limit := int64(api.MaxRequestBytes)
		if _, rest, ok := strings.Cut(message, "limit="); ok { // the route's own
			_, _ = fmt.Sscan(rest, &limit)
		}
		return (*Problem)(problem.TooLarge("This request", limit))
	}
	if err := errors.Join(errs...); errors.Is(err, jsonlimit.ErrExceeded) {
		return (*Problem)(problem.New(api.CodeTooLarge, "This request is refused, as %v.", err))
	}
	var parts []string
	for _, err := range errs[:min(len(errs), 5)] {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			parts = append(parts, text.Line(detail.Location, 100)+": "+text.Line(detail.Message, 200))
		} else if err != nil {
			parts = append(parts, text.Line(err.Error(), 200))
		}
	}
	if len(parts) > 0 {
		message = strings.Join(parts, "; ")
	}
	p := &Problem{Title: http.StatusText(status), Status: status, Code: api.CodeInvalid, Detail: "The request is not valid: " + message + "."}
	if status >= http.StatusInternalServerError {
		p.Code = api.CodeInternal
	}
	return p
}

func writeJSON(w http.ResponseWriter, status int, contentType string, v any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // fails only if the client has gone
}
