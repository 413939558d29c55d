// Package mask takes the values of an agent's secret variables out of all that a host tells its hub.
package mask

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/secret"
)

// Reports takes secrets out of all that a step tells the hub. What it writes to the agent stays as it is.
func Reports(secrets *secret.Set, out *agent.Output, labels *Labels) {
	if secrets == nil {
		return
	}
	m := masker{secrets, out, map[string]*api.Blob{}}
	for i, report := range out.Reports {
		// The hub sends the folder and the ids in these back.
		if report.Found != nil || report.Facts != nil || report.Entered != "" || report.Tip != "" || report.Unrecalled != "" {
			continue
		}
		masked, changed := m.mask(reflect.ValueOf(report))
		if !changed {
			continue
		}
		out.Reports[i] = masked.Interface().(agent.Report)
		if ev := out.Reports[i].Event; ev != nil && ev.Ask != nil {
			labels.add(ev.Ask, report.Event.Ask)
			if ev.Ask.Similar != report.Event.Ask.Similar { // a grant with a mark in it would cover nothing
				ev.Ask.Similar = nil
			}
		}
	}
	for id := range m.replaced {
		delete(out.Blobs, id)
	}
}

// masker goes through every member of a report, so that none that is added later can be forgotten.
type masker struct {
	secrets  *secret.Set
	out      *agent.Output
	replaced map[string]*api.Blob // by the id that each had
}

// mask returns a masked copy of v, or else v. It never writes to v, parts of which the driver still holds.
func (m masker) mask(v reflect.Value) (_ reflect.Value, changed bool) {
	switch {
	case v.IsZero():
	case v.Type() == reflect.TypeFor[api.Blob]():
		if blob := m.maskBlob(v.Interface().(api.Blob)); blob != nil {
			return reflect.ValueOf(*blob), true
		}
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		doc := string(v.Bytes())
		if masked := m.secrets.MaskJSON(doc); masked != doc {
			return reflect.ValueOf(json.RawMessage(masked)), true
		}
	case v.Kind() == reflect.String:
		if masked := m.maskText(v.String()); masked != v.String() {
			return reflect.ValueOf(masked).Convert(v.Type()), true
		}
	case v.Kind() == reflect.Pointer:
		if masked, changed := m.mask(v.Elem()); changed {
			pointer := reflect.New(masked.Type())
			pointer.Elem().Set(masked)
			return pointer, true
		}
	case v.Kind() == reflect.Struct:
		return m.maskStruct(v)
	case v.Kind() == reflect.Slice:
		return m.maskSlice(v)
	case v.Kind() == reflect.Map:
		return m.maskMap(v)
	}
	return v, false
}

func (m masker) maskStruct(v reflect.Value) (_ reflect.Value, changed bool) {
	for i := range v.NumField() { //nolint:modernize // Fields allocates for each, and this runs on every event
		if !v.Field(i).CanInterface() {
			continue
		}
		if masked, ok := m.mask(v.Field(i)); ok {
			if !changed {
				clone := reflect.New(v.Type()).Elem()
				clone.Set(v)
				v, changed = clone, true
			}
			v.Field(i).Set(masked)
		}
	}
	return v, changed
}

func (m masker) maskSlice(v reflect.Value) (_ reflect.Value, changed bool) {
	for i := range v.Len() {
		if masked, ok := m.mask(v.Index(i)); ok {
			if !changed {
				v, changed = reflect.AppendSlice(reflect.Zero(v.Type()), v), true
			}
			v.Index(i).Set(masked)
		}
	}
	return v, changed
}

func (m masker) maskMap(v reflect.Value) (_ reflect.Value, changed bool) {
	clone := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		masked, ok := m.mask(value)
		clone.SetMapIndex(key, masked)
		changed = changed || ok
	}
	return clone, changed
}

// maskText looks into the strings of JSON first, such as an agent's own line, where a secret may be escaped.
func (m masker) maskText(s string) string {
	if strings.HasPrefix(s, "{") {
		s = m.secrets.MaskJSON(s)
	}
	return m.secrets.Mask(s)
}

// maskBlob returns the blob that takes the place of one that holds a secret, and else nil.
func (m masker) maskBlob(blob api.Blob) *api.Blob {
	if done := m.replaced[blob.ID]; done != nil || strings.HasPrefix(blob.MediaType, "image/") {
		return done
	}
	body, mask := string(m.out.Blobs[blob.ID]), m.maskText
	if blob.MediaType == "application/json" {
		mask = m.secrets.MaskJSON
	}
	masked := mask(body)
	if masked == body {
		return nil
	}
	m.replaced[blob.ID] = m.out.Blob([]byte(masked), blob.MediaType)
	return m.replaced[blob.ID]
}

// Labels has the labels of an agent's options that were shown masked, by how they were shown.
// Only those are given back: an agent that wrote a mark itself must not get the secret of that name.
type Labels map[string]string

func (l *Labels) add(shown, asked *api.Ask) {
	for q, question := range asked.Questions {
		for o, option := range question.Options {
			if masked := shown.Questions[q].Options[o].Label; masked != option.Label {
				if *l == nil {
					*l = Labels{}
				}
				(*l)[masked] = option.Label
			}
		}
	}
}

// Restore puts the agent's own labels in the place of the masked ones that a person has chosen.
func (l Labels) Restore(answer api.Answer) api.Answer {
	for _, values := range answer.Answers {
		for i, value := range values {
			values[i] = cmp.Or(l[value], value)
		}
	}
	return answer
}
