package preview

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
)

const hubURL = "https://hub.example.com/reins"

func TestParseAddress(t *testing.T) {
	for setting, want := range map[string]string{
		"https://hub.example.com:8443/":   "https://hub.example.com:8443",
		"https://Preview.example.com:443": "https://preview.example.com",
		"http://[::1]:17433":              "http://[::1]:17433",
		"https://*.preview.example.com":   ".preview.example.com",
		"https://HUB.example.com:443":     "the hub's own address",
		"https://example.com/previews":    "no path",
		"https://p-*.example.com":         "first part",
		"preview.example.com":             "not a URL",
	} {
		a, err := ParseAddress(setting, hubURL)
		if got := fmt.Sprint(a.originOf(&store.Pass{}), " ", err); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", setting, got, want)
		}
	}
}

func TestAddress_IsOfferedOnlyToThoseWhoCanReachIt(t *testing.T) {
	reaches := func(a Address, host, peer string) bool {
		r := httptest.NewRequest(http.MethodPost, "http://"+host+"/", nil)
		r.RemoteAddr = peer + ":50000"
		return a.CheckReach(r) == nil
	}
	for name, c := range map[string]struct {
		address Address
		want    []bool // from this machine, through a container's published port, and from afar
	}{
		"none":            {Address{}, []bool{false, false, false}},
		"the default":     {LocalAddress(17433), []bool{true, false, false}},
		"set to loopback": {testkit.Must(ParseAddress("http://*.localhost:17433", hubURL)), []bool{true, true, false}},
		"public":          {testkit.Must(ParseAddress("https://*.example.net", hubURL)), []bool{true, true, true}},
	} {
		testkit.Same(t, name, []bool{
			reaches(c.address, "127.0.0.1:7433", "127.0.0.1"), reaches(c.address, "localhost:7433", "172.17.0.1"),
			reaches(c.address, "hub.example.com", "127.0.0.1"),
		}, c.want)
	}
}
