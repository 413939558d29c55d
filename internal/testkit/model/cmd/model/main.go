// Command model runs the scripted model for tests that are not written in Go.
//
// It prints its URL and that of its controls on one line, and exits when stdin closes.
//
//	POST /script          takes steps as JSON, and returns their marker
//	POST /release/{name}  lets the holds of that name go on
//	POST /forget          drops every script
//	GET  /requests        returns what the model has been asked
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"

	"github.com/reins/reins/internal/testkit/model"
)

// block has one of its members set, or Tool with Input or Freeform, or two Chunks with a Hold between them.
type block struct {
	Text     string
	Chunks   []string
	Thinking string
	Tool     string
	Input    map[string]any
	Freeform string
	Hold     string
	Status   int
}

type hold struct {
	released chan struct{}
	release  func()
}

var holds sync.Map

func holdNamed(name string) hold {
	released := make(chan struct{})
	h, _ := holds.LoadOrStore(name, hold{released, sync.OnceFunc(func() { close(released) })})
	return h.(hold)
}

func (b block) build() model.Block {
	switch {
	case len(b.Chunks) == 2 && b.Hold != "":
		return model.Paused(holdNamed(b.Hold).released, b.Chunks[0], b.Chunks[1])
	case b.Chunks != nil:
		return model.Chunks(b.Chunks...)
	case b.Thinking != "":
		return model.Thinking(b.Thinking)
	case b.Freeform != "":
		return model.Freeform(b.Tool, b.Freeform)
	case b.Tool != "":
		return model.Tool(b.Tool, b.Input)
	case b.Hold != "":
		return model.Hold(holdNamed(b.Hold).released)
	case b.Status != 0:
		return model.Status(b.Status)
	}
	return model.Text(b.Text)
}

func main() {
	server := model.New()
	defer server.Close()

	mux := http.NewServeMux()
	mux.HandleFunc("POST /script", func(w http.ResponseWriter, r *http.Request) {
		var given [][]block
		if err := json.NewDecoder(r.Body).Decode(&given); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		steps := make([]model.Step, len(given))
		for i, blocks := range given {
			for _, b := range blocks {
				steps[i] = append(steps[i], b.build())
			}
		}
		fmt.Fprint(w, server.Script(steps...))
	})
	mux.HandleFunc("POST /release/{name}", func(_ http.ResponseWriter, r *http.Request) { holdNamed(r.PathValue("name")).release() })
	mux.HandleFunc("POST /forget", func(http.ResponseWriter, *http.Request) { server.Forget() })
	mux.HandleFunc("GET /requests", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(server.Requests()) })
	controls := httptest.NewServer(mux)
	defer controls.Close()

	fmt.Println(server.URL, controls.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
