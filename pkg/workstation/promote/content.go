package promote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"forge/pkg/git/filter"
	"forge/pkg/git/inspect"
	"forge/pkg/text/issueref"
	"forge/pkg/text/problem"
	"forge/pkg/text/ui"
)

// checkMessages refuses a commit that would close an issue on GitHub by a number of the forge's.
// No flag overrides it, and forge does not reword the commit, because what was reviewed is what ships.
func (r *Run) checkMessages(p *plan) error {
	numbers := p.Numbers(r.dest.Base.String())
	for _, commit := range p.Findings.Closing {
		phrases := numbers.Phrases(commit.Message)
		if len(phrases) == 0 {
			continue
		}
		remedy := fmt.Sprintf("`forge auto %d` has the agent reword it. "+
			"In the PR's description the phrase is safe, because promote changes that number to GitHub's.", p.ID)
		if !p.isOwn(commit.ID) {
			remedy = "It is an agent's commit in this PR's base. Reword it on your branch with `git rebase -i`, and have the work redone there."
		}
		return problem.New(fmt.Sprintf("#%d cannot go to GitHub: commit %.10s says %.100q with a number of the forge's, which means another item there",
			p.ID, commit.ID, phrases[0]), remedy)
	}
	return nil
}

// checkFilters refuses a file that skipped the filter which its path has in the user's git.
func (r *Run) checkFilters(ctx context.Context, p *plan) error {
	skipped, err := p.Tracker.Verify(ctx, p.Findings)
	if err != nil {
		return err
	}
	if len(skipped) == 0 {
		p.Warnings = slices.DeleteFunc(p.Warnings, func(w inspect.Warning) bool { return w.Kind == inspect.Filter })
		return nil
	}
	first := skipped[0]
	cause := fmt.Sprintf("#%d cannot go to GitHub: %s in commit %.10s has not been through your git's filter %s",
		p.ID, ui.Line(first.Path), first.Commit, ui.Line(first.Driver))
	if more := len(filter.Paths(skipped)) - 1; more > 0 {
		cause += ", and likewise " + ui.Count(more, "other file")
	}
	if slices.ContainsFunc(skipped, func(file filter.File) bool { return !p.isOwn(file.Commit) }) {
		return problem.New(cause, "That is in this PR's base. Edit the commit on your branch with `git rebase -i`, "+
			"add the file again with `git add --renormalize`, and have the work redone there.")
	}
	remedy, err := r.refilter(ctx, p, skipped)
	if err != nil {
		return err
	}
	return problem.New(cause, remedy)
}

// refilter gives the commands that make one commit of the PR, with the user's own git and its filters.
func (r *Run) refilter(ctx context.Context, p *plan, skipped []filter.File) (string, error) {
	start, err := r.scratch.Replay(ctx, p.From, p.StandIns)
	if err != nil {
		return "", err
	}
	final, err := filter.Blobs(ctx, r.scratch.Git, p.commit)
	if err != nil {
		return "", err
	}
	skipped = slices.DeleteFunc(skipped, func(file filter.File) bool { return final[file.Path] != file.Blob })
	// The files must arrive as the agent wrote them, so their filters are off for the merge.
	var drivers []string
	var off strings.Builder
	for _, file := range skipped {
		if slices.Contains(drivers, file.Driver) {
			continue
		}
		drivers = append(drivers, file.Driver)
		for _, setting := range []string{"process=", "required=false", "smudge="} {
			off.WriteString("-c " + ui.ShellWord("filter."+file.Driver+"."+setting) + " ")
		}
	}
	steps := []string{
		fmt.Sprintf("git switch -c filtered-%d %.12s", p.ID, start),
		fmt.Sprintf(`git %smerge --squash "$(forge checkout %d)"`, off.String(), p.ID),
	}
	if len(skipped) > 0 {
		steps = append(steps, onPaths("add --renormalize", filter.Paths(skipped)))
	}
	steps = append(steps, "git commit -m "+ui.ShellWord(issueref.Defuse(p.Title)))

	// The merge leaves other files of those filters as they are stored, and the next `git add` would filter them twice.
	others, err := r.changedBehind(ctx, drivers, start, p.commit, final)
	if err != nil {
		return "", err
	}
	for _, file := range skipped {
		delete(others, file.Path)
	}
	if paths := slices.Sorted(maps.Keys(others)); len(paths) > 0 {
		steps = append(steps, onPaths("rm --quiet --force", paths), onPaths("checkout HEAD", paths))
	}
	return "Have the agent take it out of every commit. Or commit the work with your own git as follows, and push that branch.\n" +
		"If the PR takes the filter out of .gitattributes, put it back before the `add`.\n  " + strings.Join(steps, "\n  "), nil
}

// changedBehind returns the filter of each file that has one of drivers, and differs from start. final holds tip's files.
func (r *Run) changedBehind(ctx context.Context, drivers []string, start, tip string, final map[string]string) (map[string]string, error) {
	before, err := filter.Blobs(ctx, r.scratch.Git, start)
	if err != nil {
		return nil, err
	}
	changed := slices.DeleteFunc(slices.Collect(maps.Keys(final)), func(path string) bool { return before[path] == final[path] })
	return filter.Attributes{Git: r.scratch.Transport, Drivers: drivers}.At(ctx, tip, changed)
}

// onPaths returns a git command that takes each path as it is, and not as a pattern.
func onPaths(command string, paths []string) string {
	words := []string{"git --literal-pathspecs", command, "--"}
	for _, path := range paths {
		words = append(words, ui.ShellWord(path))
	}
	return strings.Join(words, " ")
}
