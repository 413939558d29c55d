package sandboxes

import (
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// Reach reports whether a sandbox that has not been closed can write somewhere in a folder.
func (s *Sandboxes) Reach(folder string) bool {
	for _, dir := range (Box{host: s}).others() {
		var surveys []sandbox.Survey
		_ = dir.Read(surveysFile, &surveys) // most runs have none
		for _, survey := range surveys {
			if workspace.Within(survey.Top, folder) || workspace.Within(folder, survey.Top) {
				return true
			}
		}
	}
	return false
}
