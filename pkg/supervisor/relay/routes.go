package relay

import (
	"net/http"
	"slices"
	"strings"

	"forge/pkg/gitea"
	"forge/pkg/text/pattern"
)

// The routes of the forge that its pages use, once docker/page has edited them.
var (
	readRoutes = pattern.Lazy(routePattern(
		[]string{loginPath, `/(assets|attachments|avatars?|user/avatar)/.+`},
		[]string{
			``, `/(src|raw|media|blame|commits?|compare|blob_excerpt|find|tree-list|tree-view|attachments)/.+`,
			`/(commits|branches|branches/list|graph|search|labels|issues|pulls)`,
			`/issues/(new|new/choose|suggestions)`, `/comments/\d+/attachments`,
			`/(issues|pulls)/\d+(/info|/attachments|/content-history/\w+)?`,
			`/pulls/\d+(\.diff|\.patch|/(commits|files)(/.+)?)`,
		}))
	writeRoutes = pattern.Lazy(routePattern(
		[]string{`/-/fetch-redirect`, `/user/settings/update_preferences`},
		[]string{
			`/markup`, `/lastcommit/.*`, `/labels/(new|edit|delete|initialize)`, `/comments/\d+(/delete)?`,
			`/issues/(new|labels|resolve_conversation)`, `/(issues|pulls)/attachments(/remove)?`,
			`/(issues|pulls)/\d+/(title|content|comments|viewed-files|content-history/soft-delete)`,
			`/pulls/\d+/files/reviews/(comments|submit)`, `/pull/\d+/target_branch`,
		}))
	mergeRoute = pattern.Lazy(`/pulls/\d+/(merge|update)$`)
)

// routePattern matches the paths of the site, and those below any repository.
func routePattern(site, repository []string) string {
	return `^(` + strings.Join(site, "|") + `|` + gitea.PagePath(`[\w.-]+`) + `(` + strings.Join(repository, "|") + `))/?$`
}

// onlyKeptRoutes refuses the rest of the forge, which would mislead or do nothing: merging, editing files, accounts.
func onlyKeptRoutes(pages http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The forge, too, routes by the path as it was sent.
		path := r.URL.EscapedPath()
		isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case slices.Contains(strings.Split(r.URL.Path, "/"), ".."):
			Notice(w, r, http.StatusBadRequest, "this address has \"..\" in it", "Use the page's own links.")
		case isRead && readRoutes().MatchString(path), r.Method == http.MethodPost && writeRoutes().MatchString(path):
			pages.ServeHTTP(w, r)
		case mergeRoute().MatchString(path):
			Notice(w, r, http.StatusForbidden, "a merge here would reach nothing of yours",
				"Approve the PR, then run `forge promote` to send it to GitHub, or `forge checkout` to get it as a branch.")
		default:
			Notice(w, r, http.StatusNotFound, "forge has no such page",
				"The review page has each repository's PRs, issues and code. The rest is done with commands: see `forge --help`.")
		}
	})
}
