package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/problem"
)

// openForge gives r the user's forge at url, or with no url the bundled one, and the pages and reviews that go with it.
func (s *supervisor) openForge(r *runtime, url string) (err error) {
	r.review = &review.Service{Store: s.store, Log: s.log, Audit: s.audit, PageURL: s.pageURL}
	if url == "" {
		r.forge = gitea.New(r.engine, s.store)
		r.pages = r.review.Watch(relay.Pages(r.forge))
	} else {
		if r.forge, err = gitea.NewOwn(url, s.forgesFolder(), s.store); err != nil {
			return err
		}
		r.pages, r.review.PageURL, r.review.Unwatched = toOwnPages(r.forge), r.forge.PageLink, true
	}
	r.review.Forge = r.forge
	return nil
}

func (s *supervisor) forgesFolder() string { return filepath.Join(s.paths.State, keysFolder, "forges") }

func (s *supervisor) usedOwnForge() bool {
	ledgers, _ := os.ReadDir(s.forgesFolder())
	return len(ledgers) > 0
}

// errMissing explains a session whose repository is not in r's forge.
func (s *supervisor) errMissing(r *runtime, record model.Session) error {
	cause := fmt.Sprintf("the forge's copy of the repository is not the one that session %s began with", record.Name)
	if s.usedOwnForge() {
		return problem.New(cause, "If it began in another forge, set FORGE_FORGEJO_URL as it was then.")
	}
	if record.Engine != r.engine.Address() && r.engine.MayHold(record.Engine) {
		return problem.New(cause, "It ran on the engine at "+record.Engine+". Set DOCKER_HOST to that.")
	}
	return problem.New(
		fmt.Sprintf("the forge's volume was removed from the engine before forge had a backup of session %s", record.Name),
		"What it saved is lost, unless you have a copy of that volume.")
}

// stopForge also stops a bundled forge that has given way to the user's.
func (r *runtime) stopForge(ctx context.Context) error {
	r.index.FlushAndClose(ctx)
	return errors.Join(r.forge.Disconnect(ctx), gitea.New(r.engine, r.state).Stop(ctx))
}
