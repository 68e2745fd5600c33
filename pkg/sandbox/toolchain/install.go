package toolchain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
	"forge/pkg/text/usertext"
)

// maxOptional is how many projects are installed besides those on the way from the user's folder to the top.
const maxOptional = 8

// step installs one project. It has no command if the project has nothing to install.
type step struct{ language, folder, command string }

// install records a project. Of the repository, the command may hold only paths, by shellWord.
func (s *scan) install(tool, folder, command string) {
	s.steps = append(s.steps, step{languageOf(tool), folder, command})
}

func languageOf(tool string) string { return cmp.Or(model.ToolNamed(tool).Language, tool) }

// plan sorts the steps of the given languages. Those on the user's way to the top are mandatory, or all if none is there.
// Of the others, those nearest to the top are optional, and the rest are left out.
func (p *Project) plan(given []string) (mandatory, optional, left []step) {
	languages := model.Toolchain{}.With(given...).Names
	for _, step := range p.steps {
		switch {
		case given != nil && !slices.Contains(languages, step.language):
		case holds(step.folder, p.start):
			mandatory = append(mandatory, step)
		case step.command != "":
			optional = append(optional, step)
		}
	}
	if mandatory == nil {
		return optional, nil, nil
	}
	slices.SortStableFunc(optional, func(a, b step) int { return depthOf(a.folder) - depthOf(b.folder) })
	kept := min(len(optional), maxOptional)
	return mandatory, optional[:kept], optional[kept:]
}

// leftOut tells the user of the projects that the install command leaves out, if there are any.
func (p *Project) leftOut(given []string) []string {
	_, _, left := p.plan(given)
	if len(left) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the install command leaves out some projects (%d), such as %s. Start in one to install it",
		len(left), left[0].folder)}
}

// isOptional reports whether a folder belongs to a project off the user's way, while its language has one on that way.
func (p *Project) isOptional(language, folder string) bool {
	var onWay, inOther bool
	for _, step := range p.steps {
		if step.language == language {
			onWay = onWay || holds(step.folder, p.start)
			inOther = inOther || !holds(step.folder, p.start) && holds(step.folder, folder)
		}
	}
	return onWay && inOther
}

// InstallCommand returns the command for bash, at the top of the repository, that installs the committed projects' dependencies.
// It is empty if there are none. given is as for Choose, and leaves out the languages that it lacks.
func (p *Project) InstallCommand(given []string) string {
	mandatory, optional, _ := p.plan(LanguagesIn(given))
	return strings.Join(append(commandsFor(mandatory, false), commandsFor(optional, true)...), " && ")
}

// commandsFor spells each command once, with all the folders that it runs in.
func commandsFor(steps []step, mayFail bool) (commands []string) {
	folders := map[string][]string{}
	for _, step := range steps {
		if step.command != "" && folders[step.command] == nil {
			commands = append(commands, step.command)
		}
		folders[step.command] = append(folders[step.command], shellWord(step.folder))
	}
	onFailure := "exit"
	if mayFail {
		onFailure = `echo "forge: going on without $dir, whose install failed"`
	}
	for i, command := range commands {
		switch words := folders[command]; {
		case mayFail || len(words) > 1:
			commands[i] = fmt.Sprintf(`for dir in %s; do (cd "$dir" && %s) || %s; done`, strings.Join(words, " "), command, onFailure)
		case words[0] != ".":
			commands[i] = "(cd " + words[0] + " && " + command + ")"
		}
	}
	return commands
}

var bareWord = pattern.Lazy(`^[\w./@+-]+$`)

// shellWord quotes a path.
func shellWord(folder string) string {
	if strings.HasPrefix(folder, "-") {
		folder = "./" + folder
	}
	if bareWord().MatchString(folder) {
		return folder
	}
	return usertext.ShellQuote(folder)
}
