package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"forge/pkg/api"
	"forge/pkg/guest/unpack"
	"forge/pkg/text/problem"
	"forge/pkg/workstation/workspace"
)

// usualCopies returns the paths of FORGE_COPY.
func usualCopies(e *env) (paths []string) {
	for _, path := range e.config.Copies {
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}

// addCopies adds the paths of --copy to a sandbox's, and lets the supervisor have those that can go in.
// One that cannot go in now stays on the list, for the session's next run.
func addCopies(ctx context.Context, e *env, sandbox *api.Sandbox) error {
	kept := &sandbox.Environment
	if e.loader.lists.drops("copy") {
		kept.Copies, kept.SecretFiles = nil, nil
	}
	typed := e.loader.lists.addTo("copy", nil)
	if e.repo == nil {
		if len(kept.Copies)+len(typed) > 0 {
			e.console.Notice("no ignored file is copied: the session's repository is no longer where it was")
		}
		return nil
	}
	var flagged []string
	for _, path := range typed {
		if path == "" {
			return usageError("--copy is empty", "Name a file or a folder that git ignores.")
		}
		if err := workspace.RefuseLinkOut(ctx, e.repo.Absolute(path)); err != nil {
			return err
		}
		flagged = append(flagged, e.repo.PathOf(path))
	}
	allowed := allowedFiles(e, kept.SecretFiles)
	kept.Copies = sortedOnce(kept.Copies, flagged)
	for _, path := range kept.Copies {
		isFlagged := slices.Contains(flagged, path)
		// A server's record must not choose which of the user's files are sent there.
		if e.link.Server != nil && !isFlagged && !slices.Contains(usualCopies(e), path) {
			e.console.Notice("the session had a copy of " + path + ". With a server, only --copy or FORGE_COPY sends it again")
			continue
		}
		found, err := e.repo.FindCopy(ctx, path, []string{e.link.Paths.State, e.link.Paths.Config})
		if err != nil && !isFlagged {
			e.console.Notice(problem.From(err).Cause)
			continue
		} else if err != nil {
			return err
		}
		secrets, err := secretsOf(e, found, allowed)
		if err != nil {
			return err
		}
		sandbox.Given.Files, sandbox.Given.SecretFiles = append(sandbox.Given.Files, path), sortedOnce(sandbox.Given.SecretFiles, secrets)
		e.offerCopy(path, found)
	}
	kept.SecretFiles = sortedOnce(kept.SecretFiles, sandbox.Given.SecretFiles)
	return nil
}

func sortedOnce(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// allowedFiles returns the paths that may hold secrets. Those of a server's record do not count.
func allowedFiles(e *env, stored []string) (paths []string) {
	if !e.loader.lists.drops("allow-secret") {
		for _, path := range e.config.AllowedSecrets {
			paths = append(paths, filepath.Clean(path))
		}
		if e.link.Server == nil {
			paths = append(paths, stored...)
		}
	}
	for _, typed := range e.loader.lists.addTo("allow-secret", nil) {
		if typed != "" {
			paths = append(paths, e.repo.PathOf(typed))
		}
	}
	return paths
}

// secretsOf returns those of the allowed paths that a copy's secrets lie in, and refuses any other secret.
func secretsOf(e *env, found workspace.Copy, allowed []string) (used []string, err error) {
	e.console.Progress("looking for secrets in the files to copy")
	defer e.console.Done()
	var refused, reasons []string
	err = found.Secrets(func(name string, reason error) {
		if i := slices.IndexFunc(allowed, func(path string) bool { return unpack.Paths{path}.Cover(name) }); i >= 0 {
			used = append(used, allowed[i])
			return
		}
		typed, _ := filepath.Rel(e.repo.PathOf("."), name)
		refused, reasons = append(refused, typed), append(reasons, fmt.Sprintf("%s looks like a secret: %v", name, reason))
	})
	if err == nil && len(refused) > 0 {
		err = refuseSecrets(refused, reasons)
	}
	return used, err
}

// offerCopy lets the supervisor have a copy. It gets no path that has not been offered.
func (e *env) offerCopy(path string, found workspace.Copy) {
	if e.copies == nil {
		e.copies = map[string]workspace.Copy{}
	}
	e.copies[path] = found
	api.AskCopies.Answer(e.link.Answers, func(_ context.Context, paths []string, w io.Writer) error {
		var copies []workspace.Copy
		for _, path := range paths {
			found, offered := e.copies[path]
			if !offered {
				return fmt.Errorf("the supervisor asked for %q, which you did not name", path)
			}
			copies = append(copies, found)
		}
		return workspace.WriteCopies(w, copies)
	})
}
