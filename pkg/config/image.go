package config

import (
	"errors"

	"github.com/distribution/reference"
)

// ParseImage accepts an image's name, with or without a registry, a tag and a digest.
func ParseImage(text string) (string, error) {
	if _, err := reference.ParseAnyReference(text); err != nil {
		return "", errors.New("an image's name, such as node:22 or example.com/team/tools:1")
	}
	return text, nil
}
