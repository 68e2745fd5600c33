package toolchain

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/tailscale/hujson"

	"forge/pkg/config"
)

// DevContainer returns the repository's devcontainer.json, relative to dir, and the image that it names.
// file is empty if there is none, and err says why it gives no image.
func DevContainer(dir string) (file, image string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = root.Close() }()
	for _, file := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		if _, err := root.Lstat(file); err == nil {
			image, err := imageIn(root, file)
			return file, image, err
		}
	}
	return "", "", nil
}

func imageIn(root *os.Root, file string) (string, error) {
	text, err := readText(root, file, maxFile)
	if err != nil {
		return "", err
	}
	// The parser wants a line break after a last comment.
	content, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil {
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
