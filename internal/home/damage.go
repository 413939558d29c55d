package home

import (
	"github.com/reins/reins/internal/base/text"
)

// Damage is a file without which a host cannot start, and how to mend it so that it stays the same host.
type Damage struct {
	Path  string
	Cause error
	Mend  string
}

// What names the file and its fault.
func (d *Damage) What() string {
	return d.Path + " is damaged (" + text.Line(d.Cause.Error(), 200) + ")"
}

func (d *Damage) Error() string { return d.What() + ". " + d.Mend }
