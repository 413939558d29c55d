package daemon

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/internal/home"
)

func TestListenForPreviews_RefusesWhatWouldExposeThem(t *testing.T) {
	for want, config := range map[string]home.HubConfig{
		"hub.preview_url must say":      {PreviewListen: "0.0.0.0:0"},
		"hub.preview_url is plain HTTP": {PreviewListen: "127.0.0.1:0", PreviewURL: "http://previews.example.com"},
		"is open to the network, where": {PreviewListen: "0.0.0.0:0", PreviewURL: "https://previews.example.com"},
		"the hub's own address":         {PreviewListen: "127.0.0.1:0", PreviewURL: "https://hub.example.com"},
		"takes an address such as":      {PreviewListen: "17433"},
		"<nil>":                         {PreviewListen: "127.0.0.1:0", PreviewURL: "https://hub.example.com:8443"},
	} {
		ln, _, err := listenForPreviews(config, doors{url: "https://hub.example.com"})
		if err == nil {
			_ = ln.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v gave %v, want %s", config, err, want)
		}
	}
}
