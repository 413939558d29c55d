package claude

import (
	"encoding/json"
	"slices"

	"github.com/reins/reins/internal/terminal/screen"
)

// withheld stands in the log for answers that may hold a secret.
const withheld = "The questions were answered. One asked for a secret, so the answers are not in this log."

// hasTypedSecret reports whether an entry of a transcript has a person's own words in answer to a question about a secret.
func hasTypedSecret(line []byte) bool {
	type option struct{ Label string }
	var entry struct {
		Result struct {
			Questions []struct {
				Question, Header string
				Options          []option
			}
			Answers map[string]string
		} `json:"toolUseResult"`
	}
	_ = json.Unmarshal(line, &entry) // other tools' results have other shapes
	for _, q := range entry.Result.Questions {
		answer := entry.Result.Answers[q.Question]
		if answer != "" && screen.Secret(q.Header+"\n"+q.Question) && !slices.Contains(q.Options, option{answer}) {
			return true
		}
	}
	return false
}
