// Package bring reads the user's own instructions, commands and skills for a sandbox, and leaves every credential behind.
package bring

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const (
	maxFile  = 256 << 10
	maxTotal = 2 << 20
	maxFiles = 1000
)

// Bundle is what goes in, and a line for each thing that stays behind.
type Bundle struct {
	Files []guestapi.File
	Left  []string

	size int
}

// Gather reads kinds from where the user's own copy of program keeps them.
func Gather(program model.Agent, kinds []string, getenv func(string) string) (Bundle, error) {
	var b Bundle
	var err error
	if slices.Contains(kinds, model.OwnInstructions) && program.Instructions != "" {
		err = b.add(onHost(program.Instructions, getenv), program.Instructions, isMarkdown)
	}
	if slices.Contains(kinds, model.OwnCommands) && program.Commands != "" && err == nil {
		err = b.addTree(onHost(program.Commands, getenv), program.Commands, false)
	}
	for _, folder := range program.Skills {
		if slices.Contains(kinds, model.OwnSkills) && err == nil {
			err = b.addSkills(onHost(folder, getenv), folder)
		}
	}
	return b, err
}

// onHost follows the variables with which users move an agent's folder.
func onHost(name string, getenv func(string) string) string {
	top, rest, _ := strings.Cut(name, "/")
	variables := map[string]string{".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME", ".config": "XDG_CONFIG_HOME"}
	// A relative one would lead into the repository.
	if moved := getenv(variables[top]); filepath.IsAbs(moved) {
		return filepath.Join(moved, rest)
	}
	return filepath.Join("/", getenv("HOME"), name)
}

// addSkills takes a folder, or a link to one, only if it is a skill.
func (b *Bundle) addSkills(dir, name string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		skill := filepath.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if _, err := os.Stat(filepath.Join(skill, "SKILL.md")); err != nil {
			b.leave(skill, "it has no SKILL.md")
		} else if err := b.addTree(skill, path.Join(name, entry.Name()), true); err != nil {
			return err
		}
	}
	return nil
}

// addTree follows dir if it is a link, as from a dotfiles folder, and no link to a folder below it.
func (b *Bundle) addTree(dir, name string, isSkill bool) error {
	wanted := isMarkdown
	if isSkill {
		wanted = isProseOrCode
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(below string, entry fs.DirEntry, err error) error {
		file := filepath.Join(dir, below)
		switch {
		case errors.Is(err, fs.ErrNotExist) || (err == nil && below == "."):
		case err != nil:
			b.leave(file, "it cannot be read")
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains([]string{"node_modules", "__pycache__", "venv"}, entry.Name())):
			return fs.SkipDir
		case entry.IsDir() || entry.Name() == ".DS_Store":
		case isSkill && entry.Type() == fs.ModeSymlink && leadsOut(dir, file) && !leadsToSkill(below, file):
			b.leave(file, "it is a link out of its skill")
		default:
			return b.add(file, path.Join(name, below), wanted)
		}
		return nil
	})
}

func (b *Bundle) add(file, name string, wanted fileRule) error {
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	read, err := readChecked(file, wanted)
	if err != nil {
		b.leave(file, err.Error())
	} else {
		read.Path = name
		b.Files, b.size = append(b.Files, read), b.size+len(read.Content)
	}
	if b.size > maxTotal || len(b.Files) > maxFiles {
		return problem.New(fmt.Sprintf("what you bring comes to more than %d MiB or %d files, at %s", maxTotal>>20, maxFiles, file),
			"Move the largest skills elsewhere, or use --bring instructions,commands.")
	}
	return nil
}

func (b *Bundle) leave(file, reason string) { b.Left = append(b.Left, file+": "+reason) }
