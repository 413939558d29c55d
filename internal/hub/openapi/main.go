// Command openapi prints the description of the API, from which the web app's types are made.
package main

import (
	"fmt"
	"log"

	"github.com/reins/reins/internal/hub/httpapi"
)

func main() {
	doc, err := httpapi.OpenAPI()
	if err == nil {
		_, err = fmt.Printf("%s\n", doc)
	}
	if err != nil {
		log.Fatal(err)
	}
}
