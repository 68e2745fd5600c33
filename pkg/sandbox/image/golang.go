package image

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path"
	"strings"

	"forge/pkg/text/problem"
)

// downloadGo has the user's Go fetch a release through their module proxy, and check it against the checksum database.
// It returns the archive's path in their module cache.
func downloadGo(ctx context.Context, goProgram, release, arch string) (string, error) {
	const orElse = "name an image that has Go with --image, or start with --toolchain none."
	if goProgram == "" {
		return "", problem.New("forge downloads the sandbox's Go with yours, and `go` is not on your PATH", "Install Go, "+orElse)
	}
	module := fmt.Sprintf("golang.org/toolchain@v0.0.1-go%s.linux-%s", release, arch)
	download := exec.CommandContext(ctx, goProgram, "mod", "download", "-json", module) // #nosec G204 -- release is a number
	// No module or workspace may have a say.
	download.Dir = "/"
	download.Env = append(download.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod", "GO111MODULE=on")
	var complaints strings.Builder
	download.Stderr = &complaints
	output, err := download.Output()
	var result struct{ Zip, Error string }
	_ = json.Unmarshal(output, &result)
	if err != nil || result.Zip == "" {
		return "", problem.New(fmt.Sprintf("cannot download Go %s: %s", release, cmp.Or(result.Error, strings.TrimSpace(complaints.String()), fmt.Sprint(err))),
			"Check the version in go.mod, and `go env GOPROXY GOSUMDB`. Or "+orElse)
	}
	return result.Zip, nil
}

// addGo puts a release in archive as go/. A module can hold no file modes and no inner go.mod, so they are put back.
func addGo(archive *tar.Writer, zipPath string) error {
	module, err := zip.OpenReader(zipPath)
	if err != nil {
		return err
	}
	defer func() { _ = module.Close() }()
	for _, file := range module.File {
		_, versioned, _ := strings.Cut(file.Name, "@")
		_, name, _ := strings.Cut(versioned, "/")
		header := tar.Header{Name: "go/" + name, Mode: 0o644, Size: file.FileInfo().Size()}
		if path.Base(name) == "_go.mod" {
			header.Name = path.Join("go", path.Dir(name), "go.mod")
		}
		if strings.HasPrefix(name, "bin/") || strings.HasPrefix(name, "pkg/tool/") || strings.HasSuffix(name, "_exec") {
			header.Mode = 0o755
		}
		content, err := file.Open()
		if err != nil {
			return err
		}
		if err = archive.WriteHeader(&header); err == nil {
			_, err = io.CopyN(archive, content, header.Size)
		}
		_ = content.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
