package hub

import (
	"encoding/json"
	"testing"

	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/golden"
)

func TestOpenAPI_KeepsItsDocument(t *testing.T) {
	t.Parallel()
	golden.JSON(t, "openapi", json.RawMessage(testkit.Must(httpapi.OpenAPI())))
}
