package link

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
	wire "github.com/reins/reins/wire/link"
)

func TestFrames_KeepTheirJSON(t *testing.T) {
	kinds := maps.Clone(dialect.Session)
	maps.Copy(kinds, dialect.Control)
	frames := map[string]map[string]json.RawMessage{}
	for kind, empty := range kinds {
		encode := func(payload wire.Payload) json.RawMessage {
			return testkit.Must(dialect.Encode(wire.Frame{SessionID: "run", Seq: 1, At: "2026-01-02T03:04:05.000Z", Payload: payload}))
		}
		frames[kind] = map[string]json.RawMessage{"empty": encode(empty()), "full": encode(golden.Fill(empty()))}
	}
	golden.JSON(t, "frames", frames)
}
