package ui

import (
	"strconv"
	"strings"
)

// Ports lists some.
func Ports(ports []int) string {
	var words []string
	for _, port := range ports {
		words = append(words, strconv.Itoa(port))
	}
	return strings.Join(words, ", ")
}
