package editor

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestDispatch_RefusesPastTheRequestsInHand(t *testing.T) {
	var out bytes.Buffer
	slow := make(chan struct{})
	s := &server{conn: conn{out: &out}, last: map[string]chan struct{}{"": slow}}
	request := frame{ID: json.RawMessage("1"), Method: "initialize"}
	for range maxPendingRequests + 1 {
		s.dispatch(request)
	}
	testkit.Same(t, "refusals", strings.Count(out.String(), "in hand already"), 1)

	close(slow)
	s.tasks.Wait()
	s.dispatch(request)
	s.tasks.Wait()
	testkit.Same(t, "results", strings.Count(out.String(), `"result"`), maxPendingRequests+1)
}
