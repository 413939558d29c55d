// Package schema validates JSON against a JSON Schema, where both come from others.
//
// It loads nothing that a schema refers to, and no schema or document makes it run without end.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/base/text"
)

// The most that a schema and a document may have.
const (
	MaxBytes         = 64 << 10
	maxDocumentBytes = 4 << 20
)

const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

var (
	// drafts has them by their names, without the scheme and the # that people spell either way.
	drafts = map[string]string{"": draft2020, "json-schema.org/draft/2020-12/schema": draft2020, "json-schema.org/draft-07/schema": draft7}
	types  = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
)

// Schema describes a JSON object.
type Schema struct {
	resolved *jsonschema.Resolved
	root     node
}

// Compile reads a schema. Its errors go after "the schema" and a colon.
func Compile(data []byte) (*Schema, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("it is over the limit of %d KiB", MaxBytes>>10)
	}
	if err := jsonlimit.Inline.Check(data); err != nil {
		return nil, err
	}
	var parsed jsonschema.Schema
	if err := json.Unmarshal(data, &parsed); err != nil {
		return nil, err
	}
	draft := drafts[strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(parsed.Schema, "http://"), "https://"), "#")]
	switch {
	case parsed.Type != "object": // the models' APIs take no other
		return nil, errors.New(`it needs "type": "object" at its top; put any other value in a member`)
	case draft == "":
		return nil, fmt.Errorf("its $schema is %.100q; leave that out, or use %q or %q", parsed.Schema, draft2020, draft7)
	}
	parsed.Schema = draft
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil, err
	}
	s := &Schema{resolved: resolved}
	asRead, err := json.Marshal(&parsed) // with keywords as the validator has understood them
	if err == nil {
		err = json.Unmarshal(asRead, &s.root)
	}
	if err == nil {
		err = (&meter{root: s.root}).vet(s.root, true)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Validate says why a document is no JSON that the schema describes, in one short line.
func (s *Schema) Validate(document []byte) error {
	if len(document) > maxDocumentBytes {
		return fmt.Errorf("it is over the limit of %d MiB", maxDocumentBytes>>20)
	}
	if err := jsonlimit.Inline.Check(document); err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(document, &value); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	if err := (&meter{root: s.root}).apply(s.root, value, 0); err != nil {
		return err
	}
	if err := s.resolved.Validate(value); err != nil {
		return errors.New(text.Line(err.Error(), 500))
	}
	return nil
}
