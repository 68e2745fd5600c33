//go:build linux

// Command forge-guest runs inside forge's containers.
package main

import (
	"os"

	"forge/pkg/guest"
)

func main() {
	os.Exit(guest.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
