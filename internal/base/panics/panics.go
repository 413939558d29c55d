// Package panics turns a panic into an error, where one piece of work must not take the process with it.
package panics

import (
	"fmt"
	"runtime/debug"
)

// Error is a panic that was caught.
type Error struct {
	Value any
	Stack string // for the log alone
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %.300s", fmt.Sprint(e.Value)) }

// Catch returns fn's error, or an [*Error] if it panics.
func Catch(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{Value: value, Stack: string(debug.Stack())}
		}
	}()
	return fn()
}
