package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func says(t *testing.T, input string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%.200s: got %v, want %q", input, err, want)
	}
}

func TestCompile(t *testing.T) {
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, `"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	object := func(members string) string { return `{"type":"object",` + members + `}` }
	for input, want := range map[string]string{
		object(`"properties":{"type":{"type":["string","null"]},"$ref":true,"next":{"$ref":"#"}}`):                                       "",
		object(`"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"a/b c":{}},"not":{"$ref":"#/definitions/a~1b%20c"}`): "",
		``:                 "unexpected end",
		`{"type":"array"}`: `"type": "object"`,
		object(`"$schema":"https://json-schema.org/draft-07/schema","dependencies":{"a":["b"]}`): "",
		object(`"dependencies":{"a":["b"]}`):                                                     "of draft 7",
		object(`"properties":{"a":{"items":[{}]}}`):                                              "of draft 7",
		object(`"properties":{"a":{"multipleOf":0.01}}`):                                         "whole number",
		object(`"properties":{"a":{"$ref":"#/not"}}`):                                            "#/not",
		`true`: `"type": "object"`,
		object(`"$schema":"http://json-schema.org/draft-04/schema#"`):   "leave that out",
		object(`"properties":{"a":{"type":"strng"}}`):                   `"strng" is no type`,
		object(`"required":"a"`):                                        "required",
		object(`"properties":{"a":{"pattern":"(?=x)"}}`):                "pattern",
		object(`"not":{"$ref":"#/$defs/none"}`):                         "none",
		object(`"not":{"$ref":"http://127.0.0.1:1/other.json"}`):        "cannot resolve remote",
		object(`"$defs":{"a":{"$anchor":"a"}},"not":{"$ref":"#a"}`):     "not a path",
		object(`"$ref":"#"`):                                            "back to itself",
		object(`"AllOf":[{"$ref":"#"}]`):                                "back to itself",
		object(`"allOf":[{"not":{"$ref":"#/allOf/0"}}]`):                "back to itself",
		object(`"properties":{"a":{"$ref":"#/properties/a"}}`):          "back to itself",
		object(`"$defs":{` + doubling.String() + `"d40":{}}`):           "steps",
		object(`"title":"` + strings.Repeat("x", MaxBytes) + `"`):       "64 KiB",
		object(strings.Repeat(`"not":{`, 70) + strings.Repeat(`}`, 70)): "deep",
	} {
		_, err := Compile([]byte(input))
		says(t, input, err, want)
	}
}

func TestValidate(t *testing.T) {
	s := testkit.Must(Compile([]byte(`{"type":"object","required":["n"],"additionalProperties":false,"properties":{
		"n":{"type":"integer","minimum":1},"list":{"items":{"$ref":"#"}},"fork":{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}}}`)))
	for input, want := range map[string]string{
		` {"n":1,"list":[{"n":2.0}]}` + "\n":                                 "",
		`{"n":1,"list":[` + strings.Repeat(`{"n":1},`, 20_000) + `{"n":1}]}`: "",
		`{"n":1,"list":[{"n":0}]}`:                                           "minimum",
		`{"n":1,"other":1}`:                                                  "other",
		`{}`:                                                                 "required",
		`{"n":1} and more`:                                                   "not JSON",
		"```json\n{\"n\":1}\n```":                                            "not JSON",
		strings.Repeat(`{"n":1,"fork":`, 40) + `{}` + strings.Repeat(`}`, 40): "steps",
		strings.Repeat(" ", maxDocumentBytes) + `{"n":1}`:                     "4 MiB",
	} {
		says(t, input, s.Validate([]byte(input)), want)
	}
}

func TestValidate_CountsTheWorkOfEachKeyword(t *testing.T) {
	numbers := strings.Repeat("1,", 9000) + "2"
	for keywords, value := range map[string]string{
		`"items":{"enum":[` + numbers + `]}`:                                 "[" + numbers + "]",
		`"allOf":[` + strings.Repeat(`{"uniqueItems":true},`, 1000) + `{}]`:  "[" + numbers + "]",
		`"anyOf":[` + strings.Repeat(`{"type":"null"},`, 1000) + `{}]`:       "[" + numbers + "]",
		`"allOf":[` + strings.Repeat(`{"pattern":"(a|b)*c"},`, 1000) + `{}]`: `"` + strings.Repeat("a", 1<<20) + `"`,
	} {
		s := testkit.Must(Compile([]byte(`{"type":"object","properties":{"a":{` + keywords + `}}}`)))
		says(t, keywords, s.Validate([]byte(`{"a":`+value+`}`)), "steps")
	}
}
