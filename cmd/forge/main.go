// Command forge runs a coding agent in a sealed sandbox, and hands its work back as a PR.
package main

import (
	"os"

	"forge/pkg/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
