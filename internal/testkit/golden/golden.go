// Package golden pins JSON that other releases store or send, so that a change to it is never an accident.
package golden

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// update is read early, since some tests clear their environment.
var update = os.Getenv("REINS_TEST_UPDATE") != ""

// JSON fails the test unless v has the same JSON as testdata/NAME.json, in any order of members.
// With REINS_TEST_UPDATE set it writes that file first.
func JSON(tb testing.TB, name string, v any) {
	tb.Helper()
	path, got := filepath.Join("testdata", name+".json"), Plain(tb, v)
	if update {
		doc, err := json.MarshalIndent(got, "", " ")
		check(tb, err)
		check(tb, os.MkdirAll("testdata", 0o755))
		check(tb, os.WriteFile(path, append(doc, '\n'), 0o644))
	}
	if diff := cmp.Diff(Plain(tb, Read(tb, name)), got); diff != "" {
		tb.Errorf("%s differs (-pinned +now). If members were only added, run the test with REINS_TEST_UPDATE=1:\n%s", path, diff)
	}
}

// Read returns testdata/NAME.json.
func Read(tb testing.TB, name string) json.RawMessage {
	tb.Helper()
	doc, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	check(tb, err)
	return doc
}

// Plain returns the JSON of v as maps, slices and scalars.
func Plain(tb testing.TB, v any) (plain any) {
	tb.Helper()
	doc, err := json.Marshal(v)
	check(tb, err)
	check(tb, json.Unmarshal(doc, &plain))
	return plain
}

// Filled returns a T with every member set, so that its JSON shows them all.
func Filled[T any]() *T { return Fill(new(T)) }

// Fill sets every member of what v points to, and returns v. The values depend on the members'
// types alone, so renaming or regrouping Go's fields changes nothing.
func Fill[P any](v P) P {
	fill(reflect.ValueOf(v).Elem(), nil)
	return v
}

// fill leaves a type empty where it occurs inside itself.
func fill(v reflect.Value, outer []reflect.Type) {
	switch t := v.Type(); {
	case slices.Contains(outer, t):
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		for field, value := range v.Fields() {
			if field.IsExported() || field.Anonymous {
				fill(value, append(outer, t))
			}
		}
	case !v.CanSet():
	case t == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
	case t == reflect.TypeFor[json.RawMessage]():
		v.SetBytes([]byte(`{"raw":1}`))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		fill(v.Elem(), outer)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		fill(v.Index(0), outer)
	case t.Kind() == reflect.Map:
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		fill(key, outer)
		fill(value, outer)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(key, value)
	case t.Kind() == reflect.String:
		v.SetString("s")
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(1.5)
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
