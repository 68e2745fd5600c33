package session

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"forge/pkg/api"
	"forge/pkg/git/gitwire"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// pushGrace is how long the forge gets to finish a push whose command has gone.
const pushGrace = 5 * time.Minute

var errIncomplete = errors.New("this clone lacks some of its history")

// importer brings the user's refs in one repository up to date. It holds the repository's Importing.
type importer struct {
	bases  *Bases
	caller Caller
	repo   *gitea.Repository
	// start is the commit whose pack api.AskPack gives, if any.
	start string
	state userState
	// tips has the branches of the forge whose names begin with one of listed.
	tips   map[string]string
	listed []string
	// own has the tip of each branch that was brought up to date, unless the user's repository lacks it.
	own map[string]string
}

// list reads branches in one request, which every start waits for.
func (im *importer) list(ctx context.Context, names ...string) error {
	var prefixes []string
	for _, name := range names {
		if name != "" && !slices.ContainsFunc(im.listed, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			im.listed, prefixes = append(im.listed, name), append(prefixes, gitwire.BranchPrefix+name)
		}
	}
	if len(prefixes) == 0 {
		return nil
	}
	refs, err := im.repo.AsOwner().RefsUnder(ctx, prefixes...)
	maps.Copy(im.tips, tipsOf(refs))
	return err
}

func tipsOf(refs gitwire.Advertisement) map[string]string {
	tips := map[string]string{}
	for _, ref := range refs.Refs {
		tips[strings.TrimPrefix(ref.Name, gitwire.BranchPrefix)] = ref.ID
	}
	return tips
}

// baseNames lists what the user's branch may be called in the forge. Its own name may be
// a session's branch, or be holding the history from before a rebase.
func baseNames(branch, commit string) []string {
	if branch == "" {
		return []string{"detached-" + commit[:7], "detached-" + rand.Text()}
	}
	if gitwire.Ambiguous(branch) {
		branch = "branch-" + branch
	}
	return []string{branch, branch + "-local", branch + "-" + commit[:7], "base-" + commit[:7], "base-" + rand.Text()}
}

// place puts a branch of the user's in the forge, and returns its name there.
func (im *importer) place(ctx context.Context, branch api.BranchTips) (string, error) {
	for _, name := range baseNames(branch.Name, branch.Tips[0].Commit) {
		if err := im.list(ctx, name); err != nil {
			return "", err
		}
		usable, err := im.repo.ClaimBranch(model.Branch{Name: name, Local: branch.Name})
		if usable && im.tips[name] != "" {
			if advanced, err := im.advance(ctx, name, branch.Tips); advanced || err != nil {
				return name, err
			}
			usable, err = im.bases.mayRewrite(ctx, im.repo, name)
		}
		if err != nil {
			return "", err
		}
		if usable {
			return name, im.push(ctx, name, branch.Tips[0])
		}
	}
	return "", errors.New("no name is free for your branch in the forge")
}

// advance moves a branch to the first of tips that contains it. It reports false if the user's has been rewritten.
func (im *importer) advance(ctx context.Context, name string, tips []api.Tip) (bool, error) {
	old := im.tips[name]
	for _, tip := range tips {
		if tip.Commit == old {
			return true, im.arrive(name, tip)
		}
		advances, err := api.AskDescends.Ask(ctx, im.caller.Conn, api.Ancestry{Commit: tip.Commit, Ancestor: old})
		if err != nil {
			return false, err
		}
		if advances {
			return true, im.push(ctx, name, tip)
		}
	}
	if im.state.Fetched[name] != old {
		return false, nil
	}
	// The user's branch may only be behind what forge has fetched for them. Their repository cannot tell.
	for _, tip := range tips {
		if behind, err := im.repo.AsOwner().Contains(ctx, old, tip.Commit); behind || err != nil {
			im.own[name] = tip.Commit
			return behind, err
		}
	}
	return false, nil
}

// arrive notes whose commit a branch is at.
func (im *importer) arrive(name string, tip api.Tip) error {
	if !tip.Fetched {
		im.own[name] = tip.Commit
	}
	if tip.Fetched == (im.state.Fetched[name] == tip.Commit) {
		return nil
	}
	if delete(im.state.Fetched, name); tip.Fetched {
		im.state.Fetched[name] = tip.Commit
	}
	return im.save()
}

func (im *importer) save() error { return stateOf(im.repo).Set(im.bases.services.Store, im.state) }

func (im *importer) push(ctx context.Context, name string, tip api.Tip) error {
	const step = "copying your repository to the forge"
	im.caller.Progress(step)
	update := gitwire.Update{Ref: gitwire.BranchPrefix + name, Old: im.tips[name], New: tip.Commit}
	haves := []string{update.Old}
	if update.Old == "" {
		branches, err := im.repo.AsOwner().RefsUnder(ctx, gitwire.BranchPrefix)
		if err != nil {
			return err
		}
		update.Old, haves = gitwire.ZeroID, branches.IDs()
		if err := im.repo.ProtectBranch(ctx, name); err != nil {
			return fmt.Errorf("cannot protect your branch in the forge: %w", err)
		}
	} else {
		// A branch that has merged another brings none of that one's commits again.
		haves = slices.AppendSeq(haves, maps.Values(im.own))
	}
	pack, err := im.pack(ctx, tip, haves)
	if err != nil {
		return err
	}
	// A cancelled command ends the pack. Once that is whole, the forge must get to finish its records.
	pushing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(pushGrace, abandon) })()
	if err := im.repo.AsOwner().Push(pushing, update, im.caller.counting(step, pack)); err != nil {
		return problem.Wrap(err, "the forge did not take your repository", "Check the engine's free disk, and run `git fsck` here.")
	}
	im.tips[name] = tip.Commit
	return im.arrive(name, tip)
}

// pack fails with errIncomplete for a commit that a shallow or a partial clone cannot send.
func (im *importer) pack(ctx context.Context, tip api.Tip, haves []string) (io.Reader, error) {
	if tip == (api.Tip{Commit: im.start}) {
		return api.AskPack.Ask(ctx, im.caller.Conn, haves)
	}
	answer, err := api.AskCommit.Ask(ctx, im.caller.Conn, api.LostCommit{ID: tip.Commit, Haves: haves})
	if err != nil {
		return nil, err
	}
	pack := bufio.NewReader(answer)
	if _, err = pack.Peek(1); errors.Is(err, io.EOF) {
		err = errIncomplete
	}
	return pack, err
}

// placeStart puts the branch of a new session in the forge. That may be ahead of the commit that it starts from.
func (im *importer) placeStart(ctx context.Context, start api.StartRequest, known []api.Tip) (string, error) {
	branch := api.BranchTips{Name: start.Branch}
	for _, tip := range known {
		contains := tip.Commit == start.Commit
		if !contains {
			var err error
			if contains, err = api.AskDescends.Ask(ctx, im.caller.Conn, api.Ancestry{Commit: tip.Commit, Ancestor: start.Commit}); err != nil {
				return "", err
			}
		}
		if contains {
			branch.Tips = append(branch.Tips, tip)
		}
	}
	if len(branch.Tips) > 0 {
		if name, err := im.place(ctx, branch); !errors.Is(err, errIncomplete) || branch.Tips[0].Commit == start.Commit {
			return name, err
		}
	}
	return im.place(ctx, api.BranchTips{Name: start.Branch, Tips: []api.Tip{{Commit: start.Commit}}})
}

// importRest follows the base with the default branch and the tags.
// The base is empty if it could not follow the user's branch.
func (im *importer) importRest(ctx context.Context, base string, refs api.UserRefs) (err error) {
	name := ""
	switch {
	case len(refs.Default.Tips) == 0:
	case refs.Default.Name == refs.Branch.Name:
		name = cmp.Or(base, im.state.Default)
	default:
		if name, err = im.place(ctx, refs.Default); errors.Is(err, errIncomplete) {
			im.caller.Notice("your branch " + refs.Default.Name + " stays behind, because " + err.Error())
			name = ""
		} else if err != nil {
			return err
		}
	}
	if name != im.state.Default {
		im.state.Default = name
		if err := im.save(); err != nil {
			return err
		}
	}
	return im.importTags(ctx, refs.Tags)
}

// importTags keeps them in the state. As refs of the forge, each would cost a row there, and a line in every fetch and push.
func (im *importer) importTags(ctx context.Context, digest string) (err error) {
	tagged := maps.Clone(im.state.Tagged)
	maps.Copy(tagged, im.own)
	var request api.TagsRequest
	if digest == im.state.Tags {
		if digest == "" || maps.Equal(tagged, im.state.Tagged) {
			return nil
		}
		request.Covered = slices.Collect(maps.Values(im.state.Tagged))
	}
	tags := &model.Tags{}
	if digest != "" {
		request.Tips = slices.Collect(maps.Values(tagged))
		if tags, err = askFor[model.Tags](ctx, im.caller, api.AskTags, request); err != nil {
			return err
		}
	}
	if tags != nil {
		// If the rest fails, the next import must not take these for the tags of the old digest.
		im.state.Tags = "unknown"
		if err := im.save(); err != nil {
			return err
		}
		if err := tagsOf(im.repo).Set(im.bases.services.Store, *tags); err != nil {
			return err
		}
	}
	im.state.Tags, im.state.Tagged = digest, tagged
	return im.save()
}
