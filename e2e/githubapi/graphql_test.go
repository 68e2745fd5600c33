package githubapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

// checkQuery validates a query and its variables, and compares the answer with what the query selects.
func (d *description) checkQuery(e exchange) error {
	var request struct {
		Query     string
		Variables map[string]any
	}
	body := json.NewDecoder(strings.NewReader(e.body))
	body.UseNumber()
	var answer struct{ Data json.RawMessage }
	if err := errors.Join(body.Decode(&request), json.Unmarshal([]byte(e.reply), &answer)); err != nil {
		return err
	}
	query, faults := gqlparser.LoadQueryWithRules(d.graph, request.Query, nil)
	if len(faults) > 0 {
		return faults
	}
	if _, err := validator.VariableValues(d.graph, query.Operations[0], request.Variables); err != nil {
		return err
	}
	if e.status != http.StatusOK {
		return fmt.Errorf("GitHub does not answer %d here", e.status)
	}
	return d.checkSelection(query.Operations[0].SelectionSet, answer.Data, "data")
}

func (d *description) checkSelection(selected ast.SelectionSet, value json.RawMessage, at string) error {
	var fields map[string]json.RawMessage
	err := json.Unmarshal(value, &fields)
	for _, selection := range selected {
		field, isField := selection.(*ast.Field)
		if !isField {
			return fmt.Errorf("%s has a fragment, which this check cannot follow", at)
		}
		if field.Definition.Directives.ForName("deprecated") != nil {
			err = errors.Join(err, fmt.Errorf("%s.%s is deprecated", at, field.Name))
		}
		d.names[field.Alias] = true
		err = errors.Join(err, d.checkField(field, field.Definition.Type, fields[field.Alias], at+"."+field.Alias))
		delete(fields, field.Alias)
	}
	for name := range fields {
		err = errors.Join(err, fmt.Errorf("%s.%s was not selected", at, name))
	}
	return err
}

func (d *description) checkField(field *ast.Field, typ *ast.Type, value json.RawMessage, at string) error {
	kind, named := kindOf(value), d.graph.Types[typ.Name()]
	want := "string"
	switch {
	case typ.Elem != nil:
		want = "array"
	case named.IsCompositeType():
		want = "object"
	case named.Name == "Int":
		want = "integer"
	case named.Name == "Boolean":
		want = "boolean"
	}
	switch text := strings.Trim(string(value), `"`); {
	case kind == "null" && !typ.NonNull:
	case kind != want:
		return fmt.Errorf("%s has the type %s, not %s", at, kind, typ)
	case kind == "array":
		var entries []json.RawMessage
		err := json.Unmarshal(value, &entries)
		for _, entry := range entries {
			err = errors.Join(err, d.checkField(field, typ.Elem, entry, at+"[]"))
		}
		return err
	case kind == "object":
		return d.checkSelection(field.SelectionSet, value, at)
	case named.Name == "DateTime":
		return checkTime(value, at)
	case named.Kind == ast.Enum && named.EnumValues.ForName(text) == nil, field.Name == "__typename" && d.graph.Types[text] == nil:
		return fmt.Errorf("%s is %s, which GitHub does not have", at, value)
	}
	return nil
}
