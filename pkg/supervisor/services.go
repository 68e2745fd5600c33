package supervisor

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/sandbox/kube"
	"forge/pkg/supervisor/relay"
	"forge/pkg/supervisor/review"
	"forge/pkg/text/problem"
)

// clustersSetting has, by address, every cluster that may hold some of the install's pods.
const clustersSetting model.Setting[map[string]model.Cluster] = "clusters"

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

// toOwnPages sends the browser on. Agents know only the relay's address, so their links do not name the user's server.
func toOwnPages(forge *gitea.Forge) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := r.URL.EscapedPath(); strings.HasPrefix(path, gitea.PagePath("")) {
			http.Redirect(w, r, forge.PageLink(path), http.StatusSeeOther) // #nosec G710 -- it stays below the forge's address
		} else {
			http.Redirect(w, r, forge.Address(), http.StatusSeeOther)
		}
	})
}

func (s *supervisor) noteCluster(cluster *kube.Connection) error {
	known, err := clustersSetting.Get(s.store)
	if cluster == nil || err != nil {
		return err
	}
	if known == nil {
		known = map[string]model.Cluster{}
	}
	known[cluster.Address()] = cluster.Target
	return clustersSetting.Set(s.store, known)
}

func (r *runtime) answers(ctx context.Context, address string) bool {
	known, _ := clustersSetting.Get(r.state)
	if target, isCluster := known[address]; isCluster {
		return kube.Answers(ctx, target)
	}
	return address == r.engine.Endpoint.Host
}

// reclaim takes over the work that an earlier supervisor left running, before a command with another forge or cluster could.
func (s *supervisor) reclaim(ctx context.Context, wanted api.Host) {
	last, _ := hostSetting.Get(s.store)
	if last.Forge.URL == wanted.Forge.URL && reflect.DeepEqual(last.Cluster, wanted.Cluster) {
		return
	}
	left, _ := s.store.SessionsWithWorkspace()
	jobs, _ := s.store.ActiveJobs()
	if len(jobs) > 0 || slices.ContainsFunc(left, func(record model.Session) bool { return record.State == model.Running }) {
		if _, err := s.enter(ctx, last); err != nil {
			s.log.Warn("cannot take over the last supervisor's sessions", "error", err)
		}
	}
}

// errBusy explains why a runtime cannot be left for host's.
func (r *runtime) errBusy(host api.Host) error {
	const otherwise = ", end them, or use another FORGE_HOME."
	switch {
	case r.engine.Endpoint != host.Engine:
		return problem.New(fmt.Sprintf("this shell uses the engine at %s, and sessions are running on %s", host.Engine.Host, r.engine.Endpoint.Host),
			"Set DOCKER_HOST to that one, or use another FORGE_HOME for this engine.")
	case r.forge.Address() != host.Forge.URL:
		return problem.New(fmt.Sprintf("this shell uses %s, and sessions are running with %s", host.Forge.Name(), model.ForgeAccess{URL: r.forge.Address()}.Name()),
			"Set FORGE_FORGEJO_URL as it was"+otherwise)
	}
	return problem.New("this shell runs sandboxes elsewhere, and sessions are running on "+r.provider.Address(),
		"Set FORGE_RUNTIME, FORGE_KUBE_CONTEXT and FORGE_KUBE_NAMESPACE as they were"+otherwise)
}

// purgeServices removes what the install made in the user's clusters and forges. One that is gone for good must not stand in the way for ever,
// so it returns what stays.
func (s *supervisor) purgeServices(ctx context.Context) (stays []string, err error) {
	install, err := s.installID()
	if err != nil {
		return nil, err
	}
	clusters, err := clustersSetting.Get(s.store)
	for address, target := range clusters {
		connection, err := kube.Connect(ctx, target)
		if err == nil && connection.Address() != address {
			err = fmt.Errorf("the context %s now leads elsewhere", target.Context)
		} else if err == nil {
			err = kube.New(connection, install, "").Purge(ctx)
		}
		if err != nil {
			stays = append(stays, fmt.Sprintf("any pods named forge-%s-* stay on %s: %v", install, address, err))
		}
	}
	for _, failure := range gitea.Purge(ctx, s.forgesFolder(), s.store) {
		stays = append(stays, failure.Error())
	}
	return stays, err
}
