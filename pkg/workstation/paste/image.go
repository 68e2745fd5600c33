package paste

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // These three register their formats.
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"forge/pkg/text/pattern"
)

const maxImage = 32 << 20

// ErrNoImage is the failure to read anything but a regular file that holds a PNG, JPEG, GIF or WebP.
var ErrNoImage = errors.New("it is no image")

// Image is a file of the user's.
type Image struct {
	// Name needs no quotes, has the extension that the content calls for, and differs for each content.
	Name    string
	Content []byte
}

var needsQuotes = pattern.Lazy(`[^\w-]+`)

// ReadImage does not follow a link, which an agent's commit could have pointed at any picture of the user's.
func ReadImage(path string) (Image, error) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return Image{}, ErrNoImage
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0) //nolint:gosec // the user pasted it
	if err != nil {
		return Image{}, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, 512)
	n, _ := file.ReadAt(start, 0)
	format := strings.TrimPrefix(http.DetectContentType(start[:n]), "image/")
	if !slices.Contains([]string{"png", "jpeg", "gif", "webp"}, format) {
		return Image{}, ErrNoImage
	}
	content, err := io.ReadAll(io.LimitReader(file, maxImage+1))
	if err != nil {
		return Image{}, err
	}
	if len(content) > maxImage {
		return Image{}, fmt.Errorf("it is larger than %d MiB", maxImage>>20)
	}
	if _, _, err := image.DecodeConfig(bytes.NewReader(content)); err != nil && format != "webp" {
		return Image{}, ErrNoImage
	}
	stem := needsQuotes().ReplaceAllString(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "_")
	sum := sha256.Sum256(content)
	return Image{Name: fmt.Sprintf("%.60s-%x.%s", stem, sum[:4], format), Content: content}, nil
}
