package page

import (
	"cmp"
	"context"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/supervisor/relay"
	"forge/pkg/workstation/control"
	"forge/pkg/workstation/inbox"
)

// maxRows is more than a page of Gitea's lists has.
const maxRows = 100

// filler returns what fills the slots of one of Gitea's pages.
func (p *Pages) filler(r *http.Request, header http.Header) func(relay.Slot) template.HTML {
	ctx, summaries := r.Context(), map[string]map[int64]api.Summary{}
	overview := sync.OnceValue(func() *api.Overview { return p.overview(ctx) })
	return func(slot relay.Slot) template.HTML {
		switch slot.Name {
		case "head":
			return relay.Head("*")
		case "nav":
			return render("nav", nav{p.instance, len(overview().Entries)})
		case "repository":
			return render("repository", titleOf(overview(), slot.Repo))
		case "standing":
			if _, asked := summaries[slot.Repo]; !asked {
				summaries[slot.Repo], _ = p.summaries(ctx, slot.Repo)
			}
			return render("standing", standingRow(slot.Repo, slot.Number, summaries[slot.Repo]))
		case "panel":
			return render("panel", p.panel(ctx, overview(), slot, header.Get(api.ShownHeader)))
		}
		return ""
	}
}

// overview is empty if it cannot be had. Gitea's pages are of use without it.
func (p *Pages) overview(ctx context.Context) *api.Overview {
	overview, _ := p.live.get(ctx, p.live.watch(hasEnded))
	return cmp.Or(overview, new(api.Overview))
}

func (p *Pages) summaries(ctx context.Context, forgeSlug string) (map[int64]api.Summary, error) {
	return control.Call(ctx, p.user.Link(), api.Summaries, forgeSlug)
}

// repositoryTitle names one of the forge's repositories by the user's folder.
type repositoryTitle struct {
	Name, Path, Page string
	NoHistory        bool
}

func titleOf(overview *api.Overview, forgeSlug string) repositoryTitle {
	title := repositoryTitle{Name: forgeSlug, Page: gitea.PagePath(forgeSlug)}
	for _, repo := range overview.Repositories {
		if slices.Contains(repo.Copies, forgeSlug) {
			title.Name, title.Path, title.NoHistory = inbox.Labels(overview.Repositories)[repo.Slug], repo.Path, repo.Slug != forgeSlug
		}
	}
	return title
}

// row is what a list shows of an item.
type row struct {
	Repo, Session string
	Number        int64
	Badges        []badge
}

func standingRow(forgeSlug string, number int64, summaries map[int64]api.Summary) row {
	summary, known := summaries[number]
	item := row{Repo: forgeSlug, Number: number, Session: summary.Session}
	// An issue of the user's own waits for no review.
	if known && (summary.Session != "" || summary.Promoted || summary.Standing.State != api.Unreviewed) {
		item.Badges = []badge{verdictBadge(summary)}
	}
	if summary.Check != "" {
		item.Badges = append(item.Badges, checkBadge(summary.Check))
	}
	evidence := model.Evidence{Proof: summary.Proof, Flaky: summary.Flaky}
	if evidence.Word() != "" {
		item.Badges = append(item.Badges, proofBadge(evidence))
	}
	return item
}

// serveStandings gives a list that is open the rows that it names, as they are now.
func (p *Pages) serveStandings(w http.ResponseWriter, r *http.Request) {
	summaries, err := p.summaries(r.Context(), r.PathValue("repo"))
	if err != nil {
		refuse(w, r, err)
		return
	}
	var rows template.HTML
	for _, text := range capAt(strings.Split(r.FormValue("numbers"), ","), maxRows).First {
		number, _ := strconv.ParseInt(text, 10, 64)
		rows += render("standing", standingRow(r.PathValue("repo"), number, summaries))
	}
	reply(w, rows)
}
