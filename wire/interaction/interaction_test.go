package interaction

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/internal/testkit"
)

const vectorFile = "../../../shared/vectors/interaction.json"

type vectors struct {
	Cases []struct {
		Name, Op      string
		Input, Stored json.RawMessage
		Now           time.Time
		AllowExpired  bool `json:"allow_expired"`
		Context       *struct {
			Subject                      Subject
			SurfaceID, PromptFingerprint string
			ResponseAuthority            Authority
		}
		Expect struct {
			Error
			OK     bool
			Output any
		}
	}
	Hashes []struct {
		Namespace, Canonical, SHA256 string
		Value                        json.RawMessage
	}
}

func readVectors(tb testing.TB) (v vectors) {
	tb.Helper()
	data, err := os.ReadFile(vectorFile)
	if errors.Is(err, os.ErrNotExist) {
		return v
	}
	if err = errors.Join(err, json.Unmarshal(data, &v)); err != nil || len(v.Cases) == 0 || len(v.Hashes) == 0 {
		tb.Fatalf("no cases in %s: %v", vectorFile, err)
	}
	return v
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func decode[T any](data []byte) (v T) {
	if err := json.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}

func faultOf(err error) Error {
	if fault, ok := errors.AsType[*Error](err); ok {
		return *fault
	}
	return Error{}
}

func TestVectors(t *testing.T) {
	v := readVectors(t)
	if v.Cases == nil {
		t.Skip("the vectors are not in " + vectorFile)
	}
	seen := map[Code]bool{}
	for _, c := range v.Cases {
		seen[c.Expect.Code] = true
		t.Run(c.Name, func(t *testing.T) {
			if c.AllowExpired {
				c.Now = time.Time{}
			}
			var (
				got any
				err error
			)
			switch c.Op {
			case "validate_projection":
				got, err = ParseProjection(c.Input)
			case "normalize_projection":
				got, err = decode[Projection](c.Input).Normalize((*Context)(c.Context))
			case "public_projection":
				got, err = decode[Projection](c.Input).Public()
			case "validate_response":
				got, err = ParseResponse(c.Input, decode[Projection](c.Stored), c.Now)
			case "normalize_response":
				got, err = NormalizeResponse(c.Input, decode[Projection](c.Stored), c.Now)
			default:
				t.Fatalf("unknown op %q", c.Op)
			}
			if faultOf(err) != c.Expect.Error || c.Expect.OK != (err == nil) {
				t.Fatalf("got %v, want %+v", err, c.Expect.Error)
			}
			if diff := cmp.Diff(c.Expect.Output, decode[any](encode(got))); c.Expect.Output != nil && diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
	if delete(seen, ""); len(seen) != 14 || len(meanings) != 14 {
		t.Errorf("the cases have %d codes and the package %d, want 14", len(seen), len(meanings))
	}

	for _, h := range v.Hashes {
		if got := string(canonical(nil, parse(h.Value))); got != h.Canonical || Hash(h.Namespace, h.Value) != h.SHA256 {
			t.Errorf("%s: hashed %s as %s", h.Namespace, got, Hash(h.Namespace, h.Value))
		}
		in := decode[struct {
			Kind      Kind
			Profile   string
			Index     int `json:"current_step"`
			Total     int `json:"total_steps"`
			Question  Question
			Evidence  Subject `json:"subject_evidence"`
			SurfaceID string  `json:"surface_id"`
		}](h.Value)
		got, want := "", h.SHA256
		switch strings.TrimPrefix(h.Namespace, "terminal-interaction-") {
		case "prompt":
			in.Question.Header = "not hashed"
			got = Fingerprint(in.Kind, in.Profile, Step{in.Index, in.Total}, in.Question)
		case "surface":
			got, want = decode[Surface](h.Value).ID(), "tis_"+want[:40]
		case "subject":
			got, want = ID(in.Evidence, in.SurfaceID), "ti_"+want[:40]
		case "response":
			got = decode[Response](h.Value).Hash()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", h.Namespace, got, want)
		}
	}
}

func sample() Projection {
	return Projection{
		Schema: Schema, Version: 2, InteractionID: "ti_1", Agent: "codex", Kind: Questionnaire, State: Pending, Step: Step{1, 1},
		Questions: []Question{{QuestionID: "q", Prompt: "Name?", ResponseKind: FreeText}},
		ExpiresAt: Expiry(time.Unix(0, 0)), Capabilities: Capabilities{Respond: true, FreeText: true},
		Context: Context{Subject{Kind: ManagedTurn, TurnID: "t", MessageID: "m"}, "tis_1", Hash("", nil), Executable},
	}
}

func TestParseProjection_ReadsJSONAsJavaScriptDoes(t *testing.T) {
	valid := string(encode(sample()))
	for _, c := range []struct {
		old, with string
		want      Error
	}{
		{`"version":2`, `"version":2.0`, Error{}},
		{`"version":2`, `"version":"x","version":2`, Error{}},
		{`"version":2`, `"version":{}`, Error{UnknownField, "$.subject"}},
		{`"version":2`, `"version":2,"z":0,"01":0,"10":0,"9":0`, Error{UnknownField, "$.9"}},
		{`"total":1`, `"total":1e999`, Error{InvalidType, "$.step.total"}},
		{`"total":1`, `"total":` + strings.Repeat(" ", MaxBytes) + "1", Error{}},
		{`00:10:00.000Z`, `01:10:00+01:00`, Error{}},
		{`Name?`, `\ufeff\u00a0`, Error{InvalidType, "$.questions[0].prompt"}},
		{`Name?`, "\xff", Error{InvalidType, "$"}},
		{`{`, `{}{`, Error{InvalidType, "$"}},
	} {
		p, err := ParseProjection([]byte(strings.Replace(valid, c.old, c.with, 1)))
		if faultOf(err) != c.want || err == nil && !cmp.Equal(p, sample()) {
			t.Errorf("%.60s: got %+v, %v; want %v", c.with, p, err, c.want)
		}
	}
}

func TestExpiry(t *testing.T) {
	for now, want := range map[int64]string{0: "00:10", 599: "00:10", 600: "00:20"} {
		if got := Expiry(time.Unix(now, 0).In(time.FixedZone("", 20700))); got != "1970-01-01T"+want+":00.000Z" {
			t.Errorf("at %d s: got %s, want %s", now, got, want)
		}
	}
}

func TestFit(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abc…", "😀😀": "😀😀", "😀😀a": "😀…", "\na\x1bb\n": "a b", "\x00\ufeff": ""} {
		if got := Fit(text, 4); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	r := rand.New(rand.NewPCG(7, 1))
	pieces := []string{"a", "😀", " ", "\u0085", "\ufeff", "\xff", "\x7f", "\n", "語"}
	for range 1000 {
		text, p := "", sample()
		for range r.IntN(30) {
			text += pieces[r.IntN(len(pieces))]
		}
		p.Questions[0].Header = Fit(text, MaxHeader)
		if _, err := p.Public(); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
	}
}

// FuzzParse checks that whatever is accepted survives every conversion, and that every refusal has a code and a path.
func FuzzParse(f *testing.F) {
	for _, nested := range testkit.Nested() {
		f.Add([]byte(`{"steps":`+nested+`}`), []byte(`{}`))
		f.Add(encode(sample()), []byte(`{"answers":`+nested+`}`))
	}
	f.Add(encode(sample()), encode(sample().Response(Answer{Text: "Ada"})))
	for _, c := range readVectors(f).Cases {
		if c.Stored == nil {
			c.Stored = c.Input
		}
		f.Add([]byte(c.Stored), []byte(c.Input))
	}
	f.Fuzz(func(t *testing.T, projection, response []byte) {
		refused := func(err error) bool {
			if fault := faultOf(err); err != nil && (meanings[fault.Code] == "" || !strings.HasPrefix(fault.Path, "$")) {
				t.Fatalf("a refusal without a code or a path: %v", err)
			}
			return err != nil
		}
		p, err := ParseProjection(projection)
		if refused(err) {
			return
		}
		if again, err := ParseProjection(encode(p)); err != nil || !cmp.Equal(p, again) {
			t.Fatalf("%+v came back as %+v, %v", p, again, err)
		}
		if public, err := p.Public(); !refused(err) {
			back, err := public.Normalize(&p.Context)
			if back.TurnID = p.TurnID; err != nil || !cmp.Equal(p, back) {
				t.Fatalf("%+v came back from its public form as %+v, %v", p, back, err)
			}
		}
		r, err := ParseResponse(response, p, time.Time{})
		if refused(err) {
			return
		}
		if again, err := ParseResponse(encode(r), p, time.Time{}); err != nil || !cmp.Equal(r, again) {
			t.Fatalf("%+v came back as %+v, %v", r, again, err)
		}
	})
}
