package bring

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"forge/pkg/config"
	"forge/pkg/text/pattern"
	"forge/pkg/text/usertext"
)

var (
	// secretVariable goes by the last word, so that TOKEN_TTL and PASSWORD_MIN_LENGTH pass.
	secretVariable = pattern.Lazy(`(?i)(?:token|secret|passw(?:or)?d|passphrase|credentials|apikey|secret_key_base|[_.](?:key|pass|pwd|pat|auth))(?:_?\d+)?$`)
	publicVariable = pattern.Lazy(`(?i)(?:public|publishable|cache|sort|primary|partition)_key$`)
	// plainValue is made of the words that people use where nothing needs protecting.
	plainValue = pattern.Lazy(`(?i)^(?:(?:test(?:ing)?|dev(?:elopment)?|local|dummy|fake|example|change[_-]?(?:me|this|it)|placeholder|sample|demo|` +
		`insecure|not|a|my|` +
		`secret|key|token|passw(?:or)?d|pass|postgres|mysql|redis|root|guest|admin|none|null|nil|undefined|empty|` +
		`true|false|yes|no|on|off|(?:en|dis)abled?|required|optional|[01]$|x+)[ _-]?)*$`)
	// The groups of urlLogin are the password and the host.
	urlLogin = pattern.Lazy(`://[^\s/:@]*:([^\s/]+)@(\[[^\]]*\]|[\w.-]*)`)
	// localHost is this machine, or a service of a Compose file.
	localHost = pattern.Lazy(`(?i)^(?:[\w-]*|.*\.localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])$`)
	wordLike  = pattern.Lazy(`^[a-z_-]{1,16}\d{0,4}$`)
)

// CheckVariable says why a KEY=VALUE looks like a secret, or returns nil. The reason does not quote the value.
func CheckVariable(variable string) error {
	name, value, _ := strings.Cut(variable, "=")
	if plainValue().MatchString(value) {
		return nil
	}
	if secretVariable().MatchString(name) && !publicVariable().MatchString(name) {
		return errors.New("its name is that of a credential")
	}
	for _, login := range urlLogin().FindAllStringSubmatch(value, -1) {
		if password, host := login[1], login[2]; !localHost().MatchString(host) || !wordLike().MatchString(password) {
			return errors.New("it has a password in a URL")
		}
	}
	if checkSecrets(name, name+"="+urlLogin().ReplaceAllString(value, "://$2")) != nil {
		return errors.New("its value has the form of a credential")
	}
	return nil
}

// CheckContent says why the start of a file looks like a secret, or returns nil.
func CheckContent(name string, content []byte) error {
	text, err := usertext.Decode(content)
	if err == nil && !strings.ContainsRune(text, 0) {
		return checkSecrets(name, text)
	}
	if bytes.Contains(content, []byte("PRIVATE KEY")) && privateKey().Match(content) {
		return errors.New("it holds a private key")
	}
	return nil
}

// CheckEnvFile judges each variable of a .env file as CheckVariable does, and then its comments.
func CheckEnvFile(name string, content []byte) error {
	variables, err := config.ParseEnvFile(name, content)
	if err != nil {
		return errors.New("its name is that of a credential, and not all of it reads as KEY=value")
	}
	for _, variable := range variables {
		if err := CheckVariable(variable); err != nil {
			key, _, _ := strings.Cut(variable, "=")
			return fmt.Errorf("it sets %s, and %w", key, err)
		}
	}
	text, _ := usertext.Decode(content)
	var comments strings.Builder
	for line := range strings.Lines(text) {
		_, comment, _ := strings.Cut(line, "#")
		comments.WriteString(strings.TrimSuffix(comment, "\n") + "\n")
	}
	return checkSecrets(name, comments.String())
}
