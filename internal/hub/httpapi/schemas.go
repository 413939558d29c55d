package httpapi

import (
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// OpenAPI returns the description of the API, in which every type may gain members but those that only requests hold.
// It has a router of its own: the one that serves must stay strict about a type that both requests and replies hold.
func OpenAPI() ([]byte, error) {
	document := describeRoutes().api.OpenAPI()
	registry := document.Components.Schemas
	requests, replies := schemaSet{}, schemaSet{}
	for _, path := range document.Paths {
		for _, op := range []*huma.Operation{path.Get, path.Post, path.Put, path.Patch, path.Delete} {
			if op == nil {
				continue
			}
			if op.RequestBody != nil {
				requests.addContent(registry, op.RequestBody.Content)
			}
			for _, response := range op.Responses {
				replies.addContent(registry, response.Content)
			}
		}
	}
	for _, schema := range registry.Map() {
		if !requests[schema] { // such as the messages of a stream, which no route names
			replies.add(registry, schema)
		}
	}
	replies.allowUnknown()
	return document.MarshalJSON()
}

// schemaSet holds schemas together with all those within them.
type schemaSet map[*huma.Schema]bool

func (set schemaSet) addContent(registry huma.Registry, content map[string]*huma.MediaType) {
	for _, media := range content {
		set.add(registry, media.Schema)
	}
}

func (set schemaSet) add(registry huma.Registry, schema *huma.Schema) {
	if schema != nil && schema.Ref != "" {
		schema = registry.SchemaFromRef(schema.Ref)
	}
	if schema == nil || set[schema] {
		return
	}
	set[schema] = true
	if values, isMap := schema.AdditionalProperties.(*huma.Schema); isMap {
		set.add(registry, values)
	}
	set.add(registry, schema.Items)
	for _, member := range schema.Properties {
		set.add(registry, member)
	}
}

// allowUnknown lets each have members that it does not name.
func (set schemaSet) allowUnknown() {
	for schema := range set {
		if schema.AdditionalProperties == false {
			schema.AdditionalProperties = true
		}
	}
}

// schemaName keeps the protocol's types apart from the API's own Question, Option and Answer.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasSuffix(t.PkgPath(), "/wire/interaction") {
		return "Interaction" + t.Name()
	}
	return huma.DefaultSchemaNamer(t, hint)
}
