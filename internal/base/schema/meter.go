package schema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	maxSteps = 2_000_000 // applications of a part of the schema to a value
	maxHops  = 100       // of those, nested on one value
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
	if m.steps++; m.steps > maxSteps {
		return fmt.Errorf("validating could take over %d steps; give the schema fewer alternatives", maxSteps)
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

// follow returns the part that a reference names. The validator has found that there is one.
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
	target, _ := at.(node)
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
