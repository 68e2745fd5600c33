package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/workspace"
)

// pageUser acts for the review page as the user would in the shell in which they ran `forge open`.
type pageUser struct {
	// server is FORGE_SERVER, or empty.
	server string

	mu     sync.Mutex
	link   control.Link
	latest linkRequest
	// opened has the latest request from each repository, by its slug.
	opened map[string]linkRequest
}

func (u *pageUser) note(link control.Link, request linkRequest) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.opened == nil {
		u.opened = map[string]linkRequest{}
	}
	u.link, u.latest, u.opened[request.Slug] = link, request, request
}

func (u *pageUser) Link() control.Link {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.link
}

// shellFor gives a repository's folder and variables. A server cannot choose the folder, or it could have any repository sent to it.
func (u *pageUser) shellFor(slug, folder string) (string, []string, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	opened, known := u.opened[slug]
	switch {
	case known && opened.Folder != "" && (u.server != "" || isFolder(opened.Folder)):
		return opened.Folder, opened.Environ, nil
	case u.server != "" || folder == "":
		return "", nil, problem.New("the page does not know this repository's folder", "Run `forge open` there.")
	}
	return folder, u.latest.Environ, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (u *pageUser) Repository(ctx context.Context, slug, folder string) (*workspace.Repository, error) {
	folder, _, err := u.shellFor(slug, folder)
	if err != nil {
		return nil, err
	}
	l := loader{console: &ui.Console{Err: io.Discard}, repoDir: folder}
	repo, err := l.openRepository(ctx, u.Link().Paths, needs{noConnect: true, offline: true, slug: slug})
	if err != nil || repo == nil {
		return nil, problem.New("the repository is no longer at "+folder, "Run `forge open` where it is now.")
	}
	return repo, nil
}

func (u *pageUser) Revise(ctx context.Context, slug, folder string, id int64, message string) (string, error) {
	repo, err := u.Repository(ctx, slug, folder)
	if err != nil {
		return "", err
	}
	_, environ, _ := u.shellFor(slug, folder)
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	args := []string{"auto", strconv.FormatInt(id, 10), "--detach"}
	if message != "" {
		args = append(args, "--message", "-")
	}
	var job, notices strings.Builder
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // this same program
	cmd.Dir, cmd.Env = repo.Root, onInstall(environ, u.Link().Paths, u.server)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(message), &job, &notices
	err = cmd.Run()
	said := strings.Split("\n"+strings.TrimSpace(notices.String()), "\nforge: ")
	if name := strings.TrimSpace(job.String()); err == nil && name != "" {
		return "Queued as " + name + "." + strings.Join(said, "\n"), nil
	}
	if reason := strings.TrimSpace(said[len(said)-1]); reason != "" {
		return "", problem.New("no job was queued", reason)
	}
	return "", cmp.Or(err, errors.New("no job was queued"))
}
