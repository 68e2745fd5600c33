// Command compileguests compiles the guests that a build with the tag forge_guests embeds. It runs at the module's root.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"

	"forge/pkg/sandbox/image"
)

func main() {
	log.SetFlags(0)
	// The compiler has a process group of its own, which Ctrl-C does not reach.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	// Every package has both, because an engine need not have its client's architecture.
	err := image.CompileGuests(ctx, "go", "pkg/sandbox/image/guests", "amd64", "arm64")
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
