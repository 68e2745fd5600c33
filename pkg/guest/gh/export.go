package gh

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"github.com/itchyny/gojq"
)

// fieldsNote is the annotation of --json that lists its fields.
const fieldsNote = "fields"

// object holds the fields that --json asked for.
type object map[string]json.RawMessage

// exporter is --json and --jq.
type exporter struct {
	call          *call
	known, fields []string
	expression    string
	program       *gojq.Code
}

func (c *call) exportFlags(known []string) *exporter {
	e := &exporter{call: c, known: known}
	c.export = e
	jq, template := "q", "template,t"
	if c.name == "auth status" {
		jq, template = "", "template" // It has no short forms for these.
	}
	c.flags.StringSliceVar(&e.fields, "json", nil, "print these `FIELDS` as JSON")
	c.flags.Lookup("json").Annotations = map[string][]string{fieldsNote: known}
	c.flags.StringVarP(&e.expression, "jq", jq, "", "pass the JSON through this jq `PROGRAM`")
	c.refuse("Shape the output with --json and --jq.", template)
	return e
}

func (e *exporter) wanted() bool { return e.call.flags.Changed("json") }

func (e *exporter) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(e.fields, name) })
}

// validate finds mistakes before any request is made.
func (e *exporter) validate() error {
	if e.wanted() && len(e.fields) == 0 {
		e.fields = []string{""}
	}
	for _, field := range e.fields {
		if !slices.Contains(e.known, field) {
			return fmt.Errorf("gh: unknown JSON field: %q. These are available here:%s", field, listed(e.known))
		}
	}
	if !e.call.flags.Changed("jq") {
		return nil
	}
	if !e.wanted() {
		return errors.New("gh: --jq needs --json, with the fields that it reads")
	}
	query, err := gojq.Parse(e.expression)
	if err == nil {
		e.program, err = gojq.Compile(query, gojq.WithEnvironLoader(os.Environ))
	}
	if err != nil {
		return fmt.Errorf("gh: %q is not a jq program: %w", e.expression, err)
	}
	return nil
}

// fieldsOf returns the names that T has in JSON, sorted.
func fieldsOf[T any]() (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name := field.Tag.Get("json"); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// pick returns some fields of one of this package's JSON types, which can all be encoded.
func pick[T any](value T, fields []string) (picked object) {
	whole, _ := marshal(value, false)
	_ = json.Unmarshal(whole, &picked)
	maps.DeleteFunc(picked, func(name string, _ json.RawMessage) bool { return !slices.Contains(fields, name) })
	return picked
}

func marshal[T any](value T, indent bool) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if indent {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// emit prints value, or what the jq program makes of it.
func emit[T any](e *exporter, value T) error {
	out := e.call.out
	text, err := marshal(value, out.isTerminal)
	if err != nil {
		return err
	}
	if e.program == nil {
		out.data(string(text))
		return nil
	}
	var input any // gojq works on nothing else.
	if err := json.Unmarshal(text, &input); err != nil {
		return err
	}
	for results := e.program.Run(input); out.failure == nil; {
		result, more := results.Next()
		if !more {
			break
		}
		switch result := result.(type) {
		case error:
			if halt, halted := errors.AsType[*gojq.HaltError](result); halted && halt.Value() == nil {
				return nil
			}
			return fmt.Errorf("gh: --jq failed: %w. Leave it out to see what it reads", result)
		case string:
			out.data(result + "\n")
		case nil:
			out.data("\n")
		default:
			// Only gojq's own encoder takes every number that jq can make.
			encoded, _ := gojq.Marshal(result)
			if text, err = marshal(json.RawMessage(encoded), out.isTerminal); err != nil {
				return err
			}
			out.data(string(text))
		}
	}
	return nil
}
