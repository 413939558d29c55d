package checker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
)

// Hub is where the API is, and an admin's token.
type Hub struct{ URL, Token string }

// Read fills in the hub's account.
func (h Hub) Read(r *Record) error {
	var sessions []Subject
	err := errors.Join(list(h, "/sessions?view=all&", &sessions), list(h, "/audit?order=oldest&", &r.Audit))
	for _, s := range sessions {
		r.Listed = append(r.Listed, s.ID)
	}
	for _, s := range r.Sessions {
		err = errors.Join(err, list(h, "/sessions/"+s.ID+"/events?", &s.Events), list(h, "/sessions/"+s.ID+"/prompts?", &s.Prompts),
			list(h, "/asks?state=all&session="+s.ID+"&", &s.Asks))
	}
	return err
}

func list[T any](h Hub, path string, into *[]T) error {
	for after := "0"; after != ""; {
		req, err := http.NewRequest(http.MethodGet, h.URL+"/api/v1"+path+"limit=1000&after="+after, nil)
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+h.Token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		var page struct {
			Items []T    `json:"items"`
			Next  string `json:"next"`
		}
		err = errors.Join(json.NewDecoder(resp.Body).Decode(&page), resp.Body.Close())
		if err != nil || resp.StatusCode != http.StatusOK {
			return errors.Join(fmt.Errorf("read %s: %s", path, resp.Status), err)
		}
		*into, after = append(*into, page.Items...), page.Next
	}
	return nil
}

// ReadNotes reads a stand-in's record. One that never had a prompt has none.
func ReadNotes(path string) ([]Note, error) { return lines[Note](path) }

func lines[T any](path string) (all []T, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range bytes.Lines(data) {
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		all = append(all, v)
	}
	return all, err
}

// ReadTranscript makes the same notes of the transcript of a real Claude Code, but for those of what ran.
func ReadTranscript(path string) (notes []Note, err error) {
	entries, err := lines[struct {
		Type    string
		Message struct{ Content json.RawMessage }
		Error   bool `json:"isApiErrorMessage"`
	}](path)
	commands, carriesOn := map[string]string{}, false
	for _, e := range entries {
		var blocks []struct {
			Type, Text, ID string
			Input          Tool
			Of             string `json:"tool_use_id"`
			Result         string `json:"content"`
			Failed         bool   `json:"is_error"`
		}
		// Other types quote these two. reins sends a prompt as blocks, so a bare string is none.
		if (e.Type == "user" || e.Type == "assistant" && !e.Error) && bytes.HasPrefix(e.Message.Content, []byte("[")) {
			err = errors.Join(err, json.Unmarshal(e.Message.Content, &blocks))
		}
		for _, b := range blocks {
			switch {
			case b.Type == "tool_use":
				commands[b.ID] = b.Input.Command
				notes = append(notes, Note{What: "print", Text: b.Input.Command})
			case b.Type == "tool_result":
				answer := Note{What: "answer", Text: commands[b.Of], Decision: "allow"}
				if b.Failed {
					answer.Decision, answer.Why = "deny", b.Result
				}
				notes = append(notes, answer, Note{What: "print", Text: b.Result})
			case e.Type == "assistant":
				notes = append(notes, Note{What: "print", Text: b.Text})
				if strings.HasSuffix(b.Text, LastWords) {
					notes = append(notes, Note{What: map[bool]string{false: "end", true: "carried on"}[carriesOn]})
				}
			case strings.HasPrefix(b.Text, carryOn):
				carriesOn = true
			case strings.HasPrefix(b.Text, "work "): // the rest is what Claude tells its model
				notes, carriesOn = append(notes, Note{What: "prompt", Text: b.Text}), false
			}
		}
	}
	return notes, err
}
