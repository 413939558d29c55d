package ui

import (
	"fmt"

	"github.com/reins/reins/api"
)

// Blockers returns a row for each thing that holds the queue up.
func Blockers(blockers []api.Blocker) (rows []string) {
	for _, b := range blockers {
		if b.Session == "" {
			rows = append(rows, Line(fmt.Sprintf("The host %s takes no work: %s.", b.Host, b.Why)))
		} else {
			rows = append(rows, Line(fmt.Sprintf("Session %s keeps its place on %s: %s.", b.Session, b.Host, b.Why)))
		}
	}
	return rows
}
