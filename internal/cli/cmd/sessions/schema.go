package sessions

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reins/reins/internal/base/schema"
	"github.com/reins/reins/internal/cli/cmdutil"
)

// readSchema returns the text of a file with a JSON Schema, if a hub would take it.
func readSchema(ctx context.Context, path string) (string, error) {
	if path == "" {
		return "", cmdutil.Usagef("--schema is empty")
	}
	const widest = 2*schema.MaxBytes + 4 // in UTF-16, with a byte-order mark and one character too many
	data, err := cmdutil.UnlessCancelled(ctx, func() ([]byte, error) { return cmdutil.ReadAtMost(path, widest) })
	if err != nil {
		return "", cmdutil.Usagef("the schema: %w", err)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data); err == nil {
		_, err = schema.Compile(data)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return "", cmdutil.Usagef("the schema %s: line %d is not JSON: %w", path, line, err)
	} else if err != nil {
		return "", cmdutil.Usagef("the schema %s: %w", path, err)
	}
	return string(data), nil
}
