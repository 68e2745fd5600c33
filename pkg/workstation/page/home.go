package page

import (
	"cmp"
	"net/http"
	"time"

	"forge/pkg/api"
	"forge/pkg/gitea"
	"forge/pkg/model"
	"forge/pkg/workstation/inbox"
)

// maxEntries keeps the home page as quick with hundreds of PRs as with a few.
const maxEntries = 30

type home struct {
	Nav          nav
	Notice       string
	Entries      capped[entryRow]
	Sessions     []sessionRow
	Repositories []repositoryRow
}

type nav struct {
	Instance string
	Waiting  int
}

type entryRow struct {
	api.InboxEntry
	Badge         badge
	Repo, Command string
}

type sessionRow struct {
	Badge                                    badge
	Name, Repo, Agent, Task, Action, Command string
	Since                                    time.Time
}

type repositoryRow struct {
	api.RepositorySummary
	Name string
	// Page is its own, and Others are those of its copies without history.
	Page   string
	Others []string
}

var kindTones = map[api.InboxKind]tone{
	api.InboxUnsaved: bad, api.InboxGrant: warn, api.InboxWaiting: warn, api.InboxFailed: bad,
	api.InboxRevised: busy, api.InboxReview: busy, api.InboxPromote: good,
}

// serveHome leaves a forge of the user's its own home page.
func (p *Pages) serveHome(w http.ResponseWriter, r *http.Request) {
	if own := p.user.Link().Host.Forge.URL; own != "" {
		http.Redirect(w, r, own, http.StatusSeeOther)
		return
	}
	p.serveOverview(w, r, "home", p.live.watch(isDoubtful))
}

func (p *Pages) serveHomeAgain(w http.ResponseWriter, r *http.Request) {
	p.serveOverview(w, r, "overview", p.live.watch(hasEnded))
}

func (p *Pages) serveOverview(w http.ResponseWriter, r *http.Request, name string, from *watch) {
	overview, err := p.live.get(r.Context(), from)
	if err != nil {
		refuse(w, r, err)
		return
	}
	view := homeOf(overview)
	view.Nav.Instance = p.instance
	reply(w, render(name, view))
}

func homeOf(overview *api.Overview) home {
	view, names := home{Nav: nav{Waiting: len(overview.Entries)}, Notice: overview.Doubt}, inbox.Labels(overview.Repositories)
	entries := capAt(overview.Entries, maxEntries)
	view.Entries.More = entries.More
	for _, entry := range entries.First {
		view.Entries.First = append(view.Entries.First, entryRow{
			entry, badge{kindTones[entry.Kind], string(entry.Kind)}, names[entry.Slug], inbox.Next(entry),
		})
	}
	for _, session := range overview.Sessions {
		view.Sessions = append(view.Sessions, sessionRowOf(session, names[session.Slug]))
	}
	for _, repo := range overview.Repositories {
		row := repositoryRow{RepositorySummary: repo, Name: names[repo.Slug]}
		for _, slug := range repo.Copies {
			if row.Page == "" {
				row.Page = gitea.PagePath(slug)
			} else {
				row.Others = append(row.Others, gitea.PagePath(slug))
			}
		}
		view.Repositories = append(view.Repositories, row)
	}
	return view
}

func sessionRowOf(session api.SessionState, repo string) sessionRow {
	activity := session.Activity
	row := sessionRow{
		Badge: badge{busy, cmp.Or(string(activity.State), "running")}, Name: session.Name, Repo: repo, Agent: session.Agent,
		Task: activity.Task, Action: activity.Action, Since: cmp.Or(activity.Since, session.StartedAt), Command: inbox.Command("", "attach", session.Name),
	}
	if job := session.Job; job != nil && job.State.Active() {
		row.Badge.Text = cmp.Or(string(activity.State), string(job.State))
		row.Task, row.Action, row.Command = job.Title, cmp.Or(row.Action, job.Status), inbox.Command("", "logs", "-f", session.Name)
	}
	if activity.State == model.AgentWaiting || activity.State == model.AgentBlocked {
		row.Badge.Tone = warn
	}
	return row
}
