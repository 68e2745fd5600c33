package config

// About is what the references and the shell's completion say of a setting.
type About struct {
	// Meaning is plain text, with no full stop at its end.
	Meaning string
	// Unset says what holds when a setting that has no default is not set.
	Unset string
	// Page is the place in docs/ that says more.
	Page string
}

// Description is one setting, without its value.
type Description struct {
	// Names has the usual name first. The others are read when that is not set.
	Names   []string
	Default string
	About
}

// Describe lists every setting, in the order of `forge config`.
func Describe() []Description {
	var descriptions []Description
	for _, k := range new(Settings).keys() {
		descriptions = append(descriptions, Description{Names: k.names, Default: k.fallback, About: k.about})
	}
	return descriptions
}
