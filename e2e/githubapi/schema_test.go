package githubapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"
)

// schema is the part of OpenAPI's that says what a value may be.
// A general validator would not do: it allows fields that are not described, which is how a misspelt one looks.
type schema struct {
	Ref                 string `json:"$ref"`
	Type, Format        string
	Nullable            bool
	Enum                []json.RawMessage
	Required            []string
	Properties          map[string]*schema
	Items               *schema
	AllOf, AnyOf, OneOf []*schema
}

// kindOf returns the type of a JSON value, in OpenAPI's words.
func kindOf(value json.RawMessage) string {
	value = bytes.TrimSpace(value)
	if len(value) == 0 {
		return "nothing"
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return "integer"
	}
	if kind := map[byte]string{'{': "object", '[': "array", '"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}[value[0]]; kind != "" {
		return kind
	}
	return "number"
}

// checkValue compares value, which is at a path such as .head.ref, with s.
// Only a request must have every required field, since the stand-in sends just those that forge reads.
func (d *description) checkValue(s *schema, value json.RawMessage, at string, isRequest bool) error {
	if s.Ref != "" {
		return d.checkValue(d.Components.Schemas[path.Base(s.Ref)], value, at, isRequest)
	}
	kind := kindOf(value)
	if kind == "null" && s.Nullable {
		return nil
	}
	if choices := slices.Concat(s.AnyOf, s.OneOf, s.AllOf); len(choices) > 0 && s.Properties == nil {
		var failures error
		for _, choice := range choices {
			err := d.checkValue(choice, value, at, isRequest)
			if err == nil {
				return nil
			}
			failures = errors.Join(failures, err)
		}
		return failures
	}
	switch {
	case kind != s.Type && (kind != "integer" || s.Type != "number"):
		return fmt.Errorf("%s has the type %s, not %s", at, kind, s.Type)
	case s.Enum != nil && !slices.ContainsFunc(s.Enum, func(allowed json.RawMessage) bool { return bytes.Equal(allowed, value) }):
		return fmt.Errorf("%s is %s, which is not among %s", at, value, s.Enum)
	case s.Format == "date-time":
		return checkTime(value, at)
	case kind == "object":
		return d.checkObject(s, value, at, isRequest)
	case kind == "array":
		var entries []json.RawMessage
		err := json.Unmarshal(value, &entries)
		for _, entry := range entries {
			err = errors.Join(err, d.checkValue(s.Items, entry, at+"[]", isRequest))
		}
		return err
	}
	return nil
}

func (d *description) checkObject(s *schema, value json.RawMessage, at string, isRequest bool) error {
	var fields map[string]json.RawMessage
	err := json.Unmarshal(value, &fields)
	for name := range s.Properties {
		d.names[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if field := s.Properties[name]; field == nil {
			err = errors.Join(err, fmt.Errorf("%s.%s is no field of GitHub's", at, name))
		} else {
			err = errors.Join(err, d.checkValue(field, fields[name], at+"."+name, isRequest))
		}
	}
	for _, name := range s.Required {
		if isRequest && fields[name] == nil {
			err = errors.Join(err, fmt.Errorf("%s.%s is missing", at, name))
		}
	}
	return err
}

func checkTime(value json.RawMessage, at string) error {
	if json.Unmarshal(value, new(time.Time)) != nil {
		return fmt.Errorf("%s is %s, which is no time", at, value)
	}
	return nil
}
