package toolchain

import (
	"cmp"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

// step is one command, and the folders that it runs in.
type step struct {
	tool, command string
	folders       []string
}

// install adds a command for a folder. Nothing in the command may come from the repository.
func (s *scan) install(tool, folder, command string) {
	i := slices.IndexFunc(s.steps, func(earlier step) bool { return earlier.command == command })
	if i < 0 {
		i = len(s.steps)
		s.steps = append(s.steps, step{tool: tool, command: command})
	}
	s.steps[i].folders = append(s.steps[i].folders, folder)
}

// InstallCommand returns the command for bash, at the top of the repository, that installs the committed projects' dependencies.
// It is empty if there are none. given is as for Choose, and leaves out the languages that it lacks.
func (p *Project) InstallCommand(given []string) string {
	languages := model.Toolchain{}.With(given...).Names
	var commands []string
	for _, step := range p.steps {
		language := cmp.Or(model.ToolNamed(step.tool).Language, step.tool)
		if given == nil || slices.Contains(languages, language) {
			commands = append(commands, step.String())
		}
	}
	return strings.Join(commands, " && ")
}

func (s step) String() string {
	var words []string
	for _, folder := range s.folders {
		words = append(words, shellWord(folder))
	}
	switch {
	case len(words) > 1:
		return "for dir in " + strings.Join(words, " ") + `; do (cd "$dir" && ` + s.command + ") || exit; done"
	case words[0] == ".":
		return s.command
	}
	return "(cd " + words[0] + " && " + s.command + ")"
}

var bareWord = pattern.Lazy(`^[\w./@+-]+$`)

// shellWord quotes a folder for cd.
func shellWord(folder string) string {
	if strings.HasPrefix(folder, "-") {
		folder = "./" + folder
	}
	if bareWord().MatchString(folder) {
		return folder
	}
	return "'" + strings.ReplaceAll(folder, "'", `'\''`) + "'"
}
