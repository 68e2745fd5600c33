package githubapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
)

// exchange is a request to the stand-in, with its reply.
type exchange struct {
	// route is the stand-in's pattern that served it.
	route               string
	method, path, query string
	accept, body        string

	status int
	header http.Header
	reply  string
}

// description is GitHub's API.
type description struct {
	Paths      map[string]map[string]operation
	Components struct {
		Schemas    map[string]*schema
		Parameters map[string]parameter
		Responses  map[string]message
	}

	graph *ast.Schema
	// names are the fields of every object that has been checked, whether or not it had them.
	names map[string]bool
}

type operation struct {
	Description string
	Parameters  []parameter
	RequestBody *message
	Responses   map[int]message
}

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Required bool
	Schema   *schema
}

type message struct {
	Ref     string `json:"$ref"`
	Headers map[string]struct{}
	Content map[string]struct{ Schema *schema }
}

const jsonType = "application/json"

func loadDescription(t *testing.T) *description {
	t.Helper()
	d := &description{names: map[string]bool{}}
	must(t, json.Unmarshal(published(t, "@octokit/openapi@24.0.0", "generated/api.github.com.json"), d))
	var err error
	d.graph, err = gqlparser.LoadSchema(&ast.Source{Input: string(published(t, "@octokit/graphql-schema@16.0.0", "schema.graphql"))})
	must(t, err)
	return d
}

// check returns every way in which e departs from the description.
func (d *description) check(e exchange) error {
	if e.method == http.MethodPost && e.path == "/graphql" {
		return d.checkQuery(e)
	}
	template, values := d.findPath(e.path)
	op, found := d.Paths[template][strings.ToLower(e.method)]
	switch {
	case !found:
		return errors.New("GitHub has no such route")
	case e.route == "/":
		return errors.New("the stand-in does not serve this route")
	}
	return errors.Join(d.checkParameters(op, values, e.query), d.checkBody(op, e.body), d.checkReply(op, e))
}

// findPath returns the template that fits with the fewest parameters, and their values.
func (d *description) findPath(actual string) (best string, values url.Values) {
	have := strings.Split(actual, "/")
	for template := range d.Paths {
		found := url.Values{}
		fits := slices.EqualFunc(strings.Split(template, "/"), have, func(want, got string) bool {
			if strings.HasPrefix(want, "{") {
				found.Set(strings.Trim(want, "{}"), got)
				return got != ""
			}
			return want == got
		})
		if fits && (best == "" || len(found) < len(values)) {
			best, values = template, found
		}
	}
	return best, values
}

func (d *description) checkParameters(op operation, inPath url.Values, query string) error {
	inQuery, err := url.ParseQuery(query)
	given := map[string]url.Values{"path": inPath, "query": inQuery}
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = d.Components.Parameters[path.Base(p.Ref)]
		}
		if p.Required && !given[p.In].Has(p.Name) {
			err = errors.Join(err, fmt.Errorf("the parameter %s is missing", p.Name))
		}
		for _, text := range given[p.In][p.Name] {
			if p.Schema.Type == "string" || !json.Valid([]byte(text)) {
				text = strconv.Quote(text)
			}
			err = errors.Join(err, d.checkValue(p.Schema, json.RawMessage(text), "the parameter "+p.Name, true))
		}
		given[p.In].Del(p.Name)
	}
	for name := range inQuery {
		err = errors.Join(err, fmt.Errorf("%s is no parameter of GitHub's", name))
	}
	return err
}

func (d *description) checkBody(op operation, body string) error {
	switch {
	case op.RequestBody != nil:
		return d.checkValue(op.RequestBody.Content[jsonType].Schema, json.RawMessage(body), "request", true)
	case body != "":
		return errors.New("GitHub takes no body here")
	}
	return nil
}

func (d *description) checkReply(op operation, e exchange) error {
	response, found := op.Responses[e.status]
	if response.Ref != "" {
		response = d.Components.Responses[path.Base(response.Ref)]
	}
	// Any route can refuse a login or limit its rate, and few of them list that.
	if !found && slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests}, e.status) {
		response, found = d.Components.Responses["forbidden"], true
	}
	if !found {
		return fmt.Errorf("GitHub does not answer %d here", e.status)
	}
	for _, name := range []string{"Link", "Location"} {
		if _, described := response.Headers[name]; e.header.Get(name) != "" && !described {
			return fmt.Errorf("GitHub sends no header %s here", name)
		}
	}
	switch {
	case response.Content == nil && e.reply == "":
		return nil
	case strings.HasPrefix(e.header.Get("Content-Type"), jsonType) && response.Content[jsonType].Schema != nil:
		return d.checkValue(response.Content[jsonType].Schema, json.RawMessage(e.reply), "reply", false)
	// The other media types are only in a route's prose. That of a PR leaves out the patch, which that of a commit has.
	case strings.Contains(op.Description, "`"+strings.Replace(e.accept, ".patch", ".diff", 1)+"`"):
		return nil
	}
	return fmt.Errorf("GitHub does not answer %q with %q here", e.accept, e.header.Get("Content-Type"))
}
