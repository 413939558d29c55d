package link

import (
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestStandIn_FindsTheLaneOfAFrameThatCannotBeRead(t *testing.T) {
	for frame, named := range map[string]bool{
		`{"frame":"session","sessionId":"r","seq":7,"payload":` + strings.Repeat("[", 1<<20):               true,
		`{"payload":{"seq":1,"sessionId":"x","a":` + testkit.Arrays(10_001) + `},"seq":7,"sessionId":"r"}`: true,
		`{"at":"seq","sessionId":"r","seq":7,`:                                                             true,
		`{"frame":"control","payload":{"sessionId":"r","seq":7}}`:                                          false,
		`{"sessionId":"r","seq":"7"}`:                                                                      false,
		`{`:                                                                                                false,
	} {
		standIn, ok := (&Violation{Frame: []byte(frame)}).StandIn()
		if ok != named || ok && (standIn.SessionID != "r" || standIn.Seq != 7) {
			t.Errorf("%.80s: got %+v, %t", frame, standIn, ok)
		}
	}
}
