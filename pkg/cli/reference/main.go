// Command reference writes what is generated from forge's commands and settings. It runs at the module's root.
// It is a program of its own, so that forge does not carry its libraries.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"forge/pkg/cli"
)

// shipped is where .goreleaser.yaml looks for the man pages and the completions.
const shipped = "build"

func main() {
	log.SetFlags(0)
	if err := write(); err != nil {
		log.Fatal(err)
	}
}

func write() error {
	pages, err := references(".")
	if err != nil {
		return err
	}
	for name, content := range pages {
		err = errors.Join(err, os.WriteFile(name, []byte(content), 0o644)) // #nosec G306 -- a page of the manual
	}
	return errors.Join(err, fill("man", writeManPages), fill("completions", writeCompletions))
}

// references returns each committed page that has generated text, as it should be.
func references(root string) (map[string]string, error) {
	const configuration = "docs/configuration.md"
	page, err := os.ReadFile(filepath.Join(root, configuration)) // #nosec G304 -- a page of the manual
	if err != nil {
		return nil, err
	}
	current, err := withSettings(string(page))
	return map[string]string{"docs/commands.md": commandsPage(commands()), configuration: current}, err
}

// commands adds what cobra otherwise adds as it runs.
func commands() *cobra.Command {
	root := cli.Commands()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	return root
}

// fill empties a folder first, so that nothing is shipped for a command that has gone.
func fill(name string, write func(root *cobra.Command, dir string) error) error {
	dir := filepath.Join(shipped, name)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o750)); err != nil {
		return err
	}
	return write(commands(), dir)
}

func writeCompletions(root *cobra.Command, dir string) error {
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(dir, "forge.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "_forge")),
		root.GenFishCompletionFile(filepath.Join(dir, "forge.fish"), true),
	)
}
