// Command compileguests compiles the guests that a build with the tag forge_guests embeds. It runs at the module's root.
package main

import (
	"context"
	"log"

	"forge/pkg/sandbox/image"
)

func main() {
	log.SetFlags(0)
	// Every package has both, because an engine need not have its client's architecture.
	if err := image.CompileGuests(context.Background(), "go", "pkg/sandbox/image/guests", "amd64", "arm64"); err != nil {
		log.Fatal(err)
	}
}
