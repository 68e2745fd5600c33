package toolchain

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"

	"forge/pkg/config"
	"forge/pkg/text/usertext"
)

// DevContainer returns the repository's devcontainer.json, relative to root, and the image that it names.
// file is empty if there is none, and err says why it gives no image.
func DevContainer(root string) (file, image string, err error) {
	for _, file := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		if _, err := os.Lstat(filepath.Join(root, file)); err == nil {
			image, err := imageIn(filepath.Join(root, file))
			return file, image, err
		}
	}
	return "", "", nil
}

func imageIn(path string) (string, error) {
	content, err := readRegular(path)
	if err != nil {
		return "", err
	}
	text, err := usertext.Decode(content)
	if err != nil {
		return "", err
	}
	// The parser wants a line break after a last comment.
	if content, err = hujson.Standardize([]byte(text + "\n")); err != nil {
		return "", fmt.Errorf("it is not JSON: %.200s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	var described struct{ Image string }
	if json.Unmarshal(content, &described) != nil || described.Image == "" {
		return "", errors.New("it names no image, and forge builds no Dockerfile of a repository's")
	}
	if _, err := config.ParseImage(described.Image); err != nil {
		return "", fmt.Errorf("%.100q is not an image's name", described.Image)
	}
	return described.Image, nil
}
