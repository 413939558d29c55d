package testkit

import "strings"

// Arrays returns JSON of so many arrays within each other.
func Arrays(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// Nested returns JSON values for the seeds of a fuzzer, which would never find such depths by itself. They lie
// on both sides of reins' limits, and of the 10,000 levels of encoding/json, less what may be wrapped around them.
func Nested() (values []string) {
	for _, depth := range []int{63, 65, 999, 1001, 9993, 9995, 9997, 9999, 10_001} {
		values = append(values, Arrays(depth))
	}
	return append(values, strings.Repeat(`{"a":`, 9995)+"0"+strings.Repeat("}", 9995), strings.Repeat("[", 20_000))
}
