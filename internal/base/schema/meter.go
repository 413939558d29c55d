package schema

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	maxSteps     = 2_000_000 // each about a microsecond
	bytesPerStep = 128
	maxHops      = 100 // applications that are nested on one value
)

// node is a part of a schema. The parts true and false have no keywords, and are left out.
type node = map[string]any

// The keywords that hold other parts, by what those are applied to.
var (
	onTheValue = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
	onMembers  = []string{"additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames"}
	onItems    = []string{"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
	byName     = []string{"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)

// meter walks all the ways that the validator could take. That cannot be stopped once it runs: a reference in a
// circle would overflow its stack, and alternatives that refer to each other multiply its work with every level.
type meter struct {
	root  node
	steps int
}

// vet refuses the mistakes that the validator would pass over, and the references that a meter cannot follow.
func (m *meter) vet(n node, top bool) error {
	for _, name := range listOf(n["type"]) {
		if !slices.Contains(types, fmt.Sprint(name)) {
			return fmt.Errorf("%.100q is no type; use %s", name, strings.Join(types, ", "))
		}
	}
	if n["$dynamicRef"] != nil || n["$id"] != nil && !top {
		return errors.New("$dynamicRef is not supported, nor $id below the top")
	}
	if _, tuple := n["items"].([]any); m.root["$schema"] != draft7 && (tuple || n["dependencies"] != nil || n["additionalItems"] != nil) {
		return fmt.Errorf(`dependencies, additionalItems and a list under items are of draft 7; add "$schema": %q`, draft7)
	}
	if step, ok := n["multipleOf"].(float64); ok && (step < 1 || step != math.Trunc(step)) { // the validator would find 19.99 no multiple of 0.01
		return errors.New("multipleOf must be a whole number above 0")
	}
	if err := m.apply(n, nil, 0); err != nil {
		return err
	}
	for _, part := range partsOf(n, slices.Concat(onTheValue, onMembers, onItems, []string{"properties", "$defs", "definitions", "contentSchema"})) {
		if err := m.vet(part, false); err != nil {
			return err
		}
	}
	return nil
}

// apply counts the steps that n may take on a value.
func (m *meter) apply(n node, value any, hops int) error {
	if m.steps += cost(n, value); m.steps > maxSteps {
		return fmt.Errorf("validating could take over %d steps; give the schema fewer alternatives, or ask for less", maxSteps)
	} else if hops > maxHops {
		return errors.New("a $ref leads back to itself")
	}
	here := partsOf(n, onTheValue)
	if ref, ok := n["$ref"].(string); ok {
		target, err := m.follow(ref)
		if err != nil {
			return err
		}
		here = append(here, target)
	}
	for _, part := range here {
		if err := m.apply(part, value, hops+1); err != nil {
			return err
		}
	}
	switch value := value.(type) {
	case []any:
		return m.applyEach(partsOf(n, onItems), value)
	case map[string]any:
		properties, _ := n["properties"].(node)
		for name, member := range value {
			if err := m.applyEach(nodesIn(properties[name]), []any{member}); err != nil {
				return err
			}
		}
		return m.applyEach(partsOf(n, onMembers), slices.Collect(maps.Values(value)))
	}
	return nil
}

// cost returns the steps that n's own keywords take on a value.
func cost(n node, value any) int {
	properties, _ := n["properties"].(node)
	steps := 1 + len(properties) + size(n["required"]) + size(n["dependentRequired"]) + size(n["dependencies"]) + size(n["enum"]) + size(n["const"])
	kind := "array"
	switch value := value.(type) {
	case string:
		pattern, _ := n["pattern"].(string)
		return steps + len(value)*(1+len(pattern))/bytesPerStep
	case map[string]any:
		kind = "object"
		patterns, _ := n["patternProperties"].(node)
		steps += len(patterns) * len(value)
	case []any:
	default:
		return steps
	}
	// The validator hashes or compares such a value, or prints all of it into an error.
	mistyped := n["type"] != nil && !slices.Contains(listOf(n["type"]), any(kind))
	if mistyped || n["uniqueItems"] != nil || n["enum"] != nil || n["const"] != nil {
		steps += size(value)
	}
	return steps
}

// size counts the values within one, and long strings as several.
func size(value any) (steps int) {
	switch value := value.(type) {
	case nil:
		return 0
	case string:
		steps = len(value) / bytesPerStep
	case []any:
		for _, item := range value {
			steps += max(size(item), 1)
		}
	case map[string]any:
		for _, member := range value {
			steps += max(size(member), 1)
		}
	}
	return steps + 1
}

func (m *meter) applyEach(parts []node, values []any) error {
	m.steps += len(values)
	for _, part := range parts {
		for _, value := range values {
			if err := m.apply(part, value, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

var unescape = strings.NewReplacer("~1", "/", "~0", "~")

// follow returns the part that a reference names.
func (m *meter) follow(ref string) (node, error) {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil, fmt.Errorf("the $ref %.100q is not a path within the schema, such as #/$defs/name", ref)
	}
	var at any = m.root
	for _, name := range strings.Split(pointer, "/")[1:] {
		if members, ok := at.(node); ok {
			at = members[unescape.Replace(name)]
		} else if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(listOf(at)) {
			at = listOf(at)[i]
		}
	}
	target, ok := at.(node)
	if _, plain := at.(bool); !ok && !plain {
		return nil, fmt.Errorf("the $ref %.100q names nothing", ref)
	}
	return target, nil
}

// partsOf returns the parts that n has under some keywords.
func partsOf(n node, keywords []string) (parts []node) {
	for _, keyword := range keywords {
		held := n[keyword]
		if named, ok := held.(node); ok && slices.Contains(byName, keyword) {
			held = slices.Collect(maps.Values(named))
		}
		parts = append(parts, nodesIn(held)...)
	}
	return parts
}

func nodesIn(held any) (nodes []node) {
	for _, item := range listOf(held) {
		if n, ok := item.(node); ok {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// listOf takes one value for a list of one, as several keywords do.
func listOf(held any) []any {
	if list, ok := held.([]any); ok || held == nil {
		return list
	}
	return []any{held}
}
