package bring

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"forge/pkg/api/guestapi"
	"forge/pkg/git/inspect"
	"forge/pkg/text/pattern"
	"forge/pkg/text/usertext"
)

// fileRule says why a file of this name and mode stays behind, or nil if it may come.
type fileRule func(name string, mode fs.FileMode) error

func isMarkdown(name string, _ fs.FileMode) error {
	if !strings.EqualFold(filepath.Ext(name), ".md") {
		return errors.New("it is not Markdown")
	}
	return nil
}

var (
	secretName = pattern.Lazy(`(?i)credential|secret|passw|(^|[^a-z])(tokens?|keys?|env|id)([^a-z]|$)`)
	// secretNote is narrower, because a skill may well explain keys and tokens.
	secretNote = pattern.Lazy(`(?i)^(credential|secret|password)s?\.md$`)
	// The scanner's rules go by a token's shape, and a password has none.
	privateKey = pattern.Lazy(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY`)
	// The last group of each is a password, unless it begins as a variable or a blank does.
	urlPassword    = pattern.Lazy(`://([^\s/:@]*):([^\s/@$<{*%][^\s/@]{5,})@`)
	quotedPassword = pattern.Lazy(`(?i)()passw(?:or)?d["']?[ \t]*[=:][ \t]*["']([^\s"'$<{*%][^"'\n]{5,})["']`)
	barePassword   = pattern.Lazy(`(?im)()passw(?:or)?d(?:=|:[ \t]+)([^\s"'$<{*%\x60][^\s()\[\]]{5,})[ \t]*$`)
	placeholder    = pattern.Lazy(`(?i)^(?:(?:my|your)[_-]?)?(?:passw(?:or)?d|secret|changeme|example|string|x+|\.+)[,;]?$`)
)

// isProseOrCode goes by a list of what is allowed, because credentials live in data files of every name.
func isProseOrCode(name string, mode fs.FileMode) error {
	extension := strings.ToLower(filepath.Ext(name))
	isCode := slices.Contains([]string{".bash", ".cjs", ".css", ".go", ".html", ".js", ".mjs", ".pl", ".py", ".rb", ".sh", ".ts"}, extension)
	switch {
	case extension == ".md" && !secretNote().MatchString(name):
	case secretName().MatchString(name):
		return errors.New("its name is that of a credential")
	case !isCode && (extension != "" || mode&0o100 == 0):
		return errors.New("it is neither Markdown nor a script")
	}
	return nil
}

// readChecked returns a file's content, or why it stays behind.
func readChecked(file string, wanted fileRule) (guestapi.File, error) {
	name := filepath.Base(file)
	info, err := os.Lstat(file)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		// A skill from elsewhere could aim a link at any file of the user's.
		if file, err = filepath.EvalSymlinks(file); err != nil || isMarkdown(file, 0) != nil {
			return guestapi.File{}, errors.New("it is a link, and not to Markdown")
		}
		info, err = os.Lstat(file)
	}
	switch {
	case err != nil || !info.Mode().IsRegular():
		return guestapi.File{}, errors.New("it is not a plain file")
	case strings.HasPrefix(name, "."):
		return guestapi.File{}, errors.New("it is hidden")
	case info.Size() > maxFile:
		return guestapi.File{}, fmt.Errorf("it is larger than %d KiB", maxFile>>10)
	}
	if err := wanted(name, info.Mode()); err != nil {
		return guestapi.File{}, err
	}
	content, err := os.ReadFile(file) // #nosec G304 -- the user asked for it
	text, undecodable := usertext.Decode(content)
	switch {
	case err != nil || undecodable != nil:
		return guestapi.File{}, errors.New("it cannot be read")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return guestapi.File{}, errors.New("it is not UTF-8 text")
	}
	return guestapi.File{Content: text, Executable: info.Mode()&0o100 != 0}, checkSecrets(name, text)
}

func checkSecrets(name, text string) error {
	const holds = "line %d seems to hold a secret"
	if at := keyOrPassword(text); at >= 0 {
		return fmt.Errorf(holds, 1+strings.Count(text[:at], "\n"))
	}
	warnings, err := inspect.ScanText(name, text)
	if i := slices.IndexFunc(warnings, func(w inspect.Warning) bool { return w.Kind == inspect.Secret }); i >= 0 {
		return fmt.Errorf(holds, warnings[i].Line)
	}
	return err
}

// keyOrPassword returns where one is, or -1. An example, such as user:password or postgres:postgres, is none.
func keyOrPassword(text string) int {
	if at := privateKey().FindStringIndex(text); at != nil {
		return at[0]
	}
	for _, form := range []*regexp.Regexp{urlPassword(), quotedPassword(), barePassword()} {
		for _, at := range form.FindAllStringSubmatchIndex(text, -1) {
			if user, password := text[at[2]:at[3]], text[at[4]:at[5]]; password != user && !placeholder().MatchString(password) {
				return at[0]
			}
		}
	}
	return -1
}

// leadsOut reports whether a file below dir is a link to somewhere else.
func leadsOut(dir, file string) bool {
	root, rootErr := filepath.EvalSymlinks(dir)
	target, err := filepath.EvalSymlinks(file)
	return rootErr != nil || err != nil || !strings.HasPrefix(target, root+string(filepath.Separator))
}

// leadsToSkill allows the one link that a manager of dotfiles needs.
func leadsToSkill(name, file string) bool {
	target, _ := filepath.EvalSymlinks(file)
	return name == "SKILL.md" && filepath.Base(target) == name
}
