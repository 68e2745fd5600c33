package egress

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"forge/pkg/gateway/refusal"
	"forge/pkg/gateway/registry"
	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// ruleOrigin refuses a Go module whose server the user has not allowed.
const ruleOrigin = "module"

// maxIndexPage bounds the list of one Python project's files, where the door must read it.
const maxIndexPage = 32 << 20

// acceptFor picks one of a few fixed values, so that the header carries no data.
func acceptFor(asked string) string {
	switch {
	case strings.Contains(asked, "npm.install-v1+json"):
		return "application/vnd.npm.install-v1+json, application/json;q=0.8, */*;q=0.1"
	case strings.Contains(asked, "pypi.simple.v1+json"):
		return "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1"
	}
	return "*/*"
}

func (d *Door) fetchPackage(w http.ResponseWriter, r *http.Request, route registry.Route) error {
	switch {
	case route.Closed != "":
		return refusal.New("source", route.Closed, "")
	case route.Part == registry.HasChecksums:
		return nil
	case route.Part == registry.Absent:
		http.NotFound(w, r)
		return nil
	case route.Part == registry.CargoConfig:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(registry.CargoConfigAt(route.Base)) // #nosec G705 -- JSON, for the sandbox
		return nil
	}
	if route.Origin != "" {
		if answered, err := d.checkOrigin(w, r, route); answered || err != nil {
			return err
		}
	}
	// All of the path is recorded, because all of it leaves.
	if err := d.recordOnce(model.EventLookup, string(route.Door)+" "+r.URL.Path, ""); err != nil {
		return err
	}
	f := fetch{method: r.Method, accept: acceptFor(r.Header.Get("Accept")), gzip: strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")}
	route, err := d.keepToOneIndex(r.Context(), route)
	if err != nil {
		return err
	}
	reply, err := d.firstThatHas(r.Context(), f, route)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	from, status := reply.Request.URL, reply.StatusCode
	switch {
	case status != http.StatusOK && route.Part == registry.PyPIRelease && route.Version != "":
		return d.describeRelease(w, r, route.Coordinates)
	case status >= http.StatusBadRequest && (reply.Request.Header.Get("Authorization") != "" || status == http.StatusUnauthorized):
		// The text of such an error may quote the credential. And pip would answer a 401 by asking for a password.
		if status == http.StatusUnauthorized {
			status = http.StatusForbidden
		}
		writeRefusal(w, r, &refusal.Refusal{Status: status, Reason: fmt.Sprintf("%s answered %d to the login of the user's settings, if any", from.Host, reply.StatusCode)})
		return nil
	case route.Door == grant.NPM && route.Part == registry.Index && reply.Request.Header.Get("Authorization") != "" &&
		strings.HasPrefix(reply.Header.Get("Content-Type"), "text/"):
		return refusal.New("source", from.Host+" answered with something other than a package's JSON", "")
	case status == http.StatusOK && route.Door == grant.PyPI && route.Part == registry.Index && route.Version == "" && from.String() != r.URL.String() && d.leadsTo(reply.Request):
		// An index's links are relative to where it really is.
		http.Redirect(w, r, from.String(), http.StatusFound)
		return nil
	case status == http.StatusOK && route.Part == registry.Archive && r.Method == http.MethodGet:
		_ = d.recordOnce(model.EventPackage, string(route.Door)+" "+route.String(), "from "+from.Host)
	}
	passHeaders(w, reply, "Content-Length", "Cache-Control")
	w.WriteHeader(status)
	if _, err := io.Copy(w, reply.Body); err != nil {
		panic(http.ErrAbortHandler) // The client must not take a part for the whole.
	}
	return nil
}

// checkOrigin lets a module's path reach its server only if the agent could send that server a URL anyway.
func (d *Door) checkOrigin(w http.ResponseWriter, r *http.Request, route registry.Route) (answered bool, _ error) {
	origin, err := grant.ParseTarget(route.Origin + ":443")
	if err != nil {
		return false, refusal.New("malformed", "that module is refused: "+err.Error(), "")
	}
	wanted := grant.For(grant.Read, origin)
	for {
		policy, changed := d.current()
		if _, reason, allowed := permitFor(policy, grant.Read, origin); allowed && policy.Opens(grant.Go) {
			return false, d.recordOnce(model.EventHost, wanted.String(), "for a Go module, by "+reason)
		}
		refused := d.refuseWithout(wanted, ruleOrigin, "the user's go.sum has no module "+route.Name+", and its path would reach "+origin.Host)
		if route.IsGuess {
			// Go stops at any other status, and shows this text if none of its guesses is a module.
			writeRefusal(w, r, refused.WithStatus(http.StatusNotFound))
			return true, nil
		}
		if !isOpenQuestion(policy, wanted) {
			return false, refused
		}
		if err := d.await(r.Context(), wanted, "the Go module "+route.Name, changed); err != nil {
			return false, err
		}
	}
}

// keepToOneIndex leaves a Python release only the first index that knows its project.
// Otherwise a public package would stand in for a private one whose index has no JSON API, or lacks that version.
func (d *Door) keepToOneIndex(ctx context.Context, route registry.Route) (registry.Route, error) {
	if route.Door != grant.PyPI || len(route.Upstreams) < 2 || (route.Part != registry.PyPIRelease && route.Version == "") {
		return route, nil
	}
	project := d.registryMap().PyPIIndex(route.Name)
	pages := project.Upstreams
	if len(pages) != len(route.Upstreams) {
		return route, refusal.New("source", "the settings for Python's indexes have just changed", "")
	}
	first := 0
	for ; first < len(pages)-1; first++ {
		project.Upstreams = pages[first : first+1]
		reply, err := d.firstThatHas(ctx, fetch{method: http.MethodGet, accept: acceptFor("pypi.simple.v1+json")}, project)
		if err != nil {
			return route, err
		}
		_ = reply.Body.Close()
		if !lacks(reply, route.Door) {
			break
		}
	}
	route.Upstreams = route.Upstreams[first : first+1]
	return route, nil
}

// describeRelease stands in for the JSON API of a mirror that has none.
func (d *Door) describeRelease(w http.ResponseWriter, r *http.Request, release registry.Coordinates) error {
	done, err := d.sites.reads.Take(r.Context())
	if err != nil {
		return err
	}
	defer done()
	f := fetch{method: http.MethodGet, accept: acceptFor("pypi.simple.v1+json")}
	reply, err := d.firstThatHas(r.Context(), f, d.registryMap().PyPIIndex(release.Name))
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	page, err := io.ReadAll(io.LimitReader(reply.Body, maxIndexPage))
	if err != nil {
		return err
	}
	described, found := registry.DescribeRelease(release, page, reply.Request.URL)
	done()
	if !found {
		http.NotFound(w, r)
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(described) // #nosec G705 -- JSON, for the sandbox
	return nil
}

// leadsTo reports whether the sandbox could ask a door for the same URL.
func (d *Door) leadsTo(request *http.Request) bool {
	target, err := grant.TargetOf(request.URL)
	isSame := func(route registry.Route) bool { return slices.Equal(route.Upstreams, []string{request.URL.String()}) }
	return err == nil && request.URL.RawQuery == "" &&
		slices.ContainsFunc(d.registryMap().Routes(target, request.URL.Path), isSame)
}

func (d *Door) firstThatHas(ctx context.Context, f fetch, route registry.Route) (reply *http.Response, err error) {
	source := d.source(route.Door)
	for _, upstream := range route.Upstreams {
		if reply != nil {
			_ = reply.Body.Close()
		}
		if f.source = (model.Registry{}); source.Trusts(strings.TrimSuffix(upstream, route.Path)) {
			f.source = source
		}
		if route.Door == grant.Cargo && route.Part == registry.Archive {
			if upstream, err = d.crateURL(ctx, f.source, upstream, route.Coordinates); err != nil {
				return nil, err
			}
		}
		if reply, err = d.follow(ctx, f, upstream, permit{kind: grant.Read}); err != nil || !lacks(reply, route.Door) {
			break
		}
	}
	return reply, err
}

// lacks reports whether a mirror does not have a package. A Python index in a bucket says so with 403.
func lacks(reply *http.Response, door grant.Kind) bool {
	return reply.StatusCode == http.StatusNotFound || reply.StatusCode == http.StatusGone ||
		(door == grant.PyPI && reply.StatusCode == http.StatusForbidden && reply.Request.Header.Get("Authorization") == "")
}

// crateURL asks an index, once, where its crates are.
func (d *Door) crateURL(ctx context.Context, source model.Registry, config string, crate registry.Coordinates) (string, error) {
	d.mu.Lock()
	template := d.crateTemplates[config]
	d.mu.Unlock()
	if template == "" {
		reply, err := d.follow(ctx, fetch{method: http.MethodGet, accept: "application/json", source: source}, config, permit{kind: grant.Read})
		if err != nil {
			return "", err
		}
		defer func() { _ = reply.Body.Close() }()
		if template, err = registry.CrateTemplate(reply.Body); err != nil {
			return "", err
		}
		d.mu.Lock()
		d.crateTemplates[config] = template
		d.mu.Unlock()
	}
	return registry.CrateURL(template, crate), nil
}
