package compose

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"go.yaml.in/yaml/v3"
)

// mapping is YAML as compose-go takes it. Each value is nil, a string, a []any, a mapping or a replacement.
type mapping = map[string]any

// replacement is a value with the tag !override, or with !reset if it is nil. It takes the place of what it is merged onto.
type replacement struct{ value any }

// budget bounds the work of one reading, which anchors, extends and variables can multiply. It counts about a byte of text as one.
type budget int

const (
	wholeBudget budget = 16 << 20
	valueCost          = 64
	maxDepth           = 64
)

var errTooLarge = errors.New("it expands to too much, through anchors, extends, variables or ranges of ports")

func (b *budget) spend(cost int) error {
	if *b -= budget(cost); *b < 0 {
		return errTooLarge
	}
	return nil
}

// parseYAML returns each document that is not empty.
func (b *budget) parseYAML(text string) (documents []mapping, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		value, err := b.expand(node.Content[0], 0)
		if err != nil {
			return nil, err
		}
		if document, isMapping := value.(mapping); isMapping {
			documents = append(documents, document)
		} else if value != nil {
			return nil, errors.New("it is not a mapping with services in it")
		}
	}
}

// expand gives each use of an anchor a copy of its own.
func (b *budget) expand(node *yaml.Node, depth int) (value any, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("line %d: an anchor contains itself, or values are nested over %d deep", node.Line, maxDepth)
	}
	if err := b.spend(valueCost + len(node.Value)); err != nil {
		return nil, err
	}
	switch {
	case node.Tag == "!reset":
		return replacement{}, nil
	case node.Kind == yaml.AliasNode:
		return b.expand(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		value, err = b.expandMapping(node, depth+1)
	case node.Kind == yaml.SequenceNode:
		value, err = b.expandList(node, depth+1)
	default:
		value, err = scalar(node)
	}
	if node.Tag == "!override" {
		return replacement{value}, err
	}
	return value, err
}

// scalar spells a number or a boolean as Compose gives it to a container.
func scalar(node *yaml.Node) (value any, err error) {
	switch node.Tag {
	case "!!null":
		return value, nil
	case "!!bool", "!!int", "!!float":
		err = node.Decode(&value)
		return fmt.Sprint(value), err
	}
	return node.Value, nil
}

func (b *budget) expandList(node *yaml.Node, depth int) (list []any, err error) {
	list = make([]any, len(node.Content))
	for i, item := range node.Content {
		if list[i], err = b.expand(item, depth); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (b *budget) expandMapping(node *yaml.Node, depth int) (mapping, error) {
	own, merged := mapping{}, mapping{}
	for i := 0; i < len(node.Content); i += 2 {
		key := cmp.Or(node.Content[i].Alias, node.Content[i])
		value, err := b.expand(node.Content[i+1], depth)
		if err := cmp.Or(err, b.spend(len(key.Value))); err != nil {
			return nil, err
		}
		if _, isRepeated := own[key.Value]; isRepeated {
			return nil, fmt.Errorf("line %d: %.80q is there twice", key.Line, key.Value)
		}
		if key.Tag != "!!merge" {
			own[key.Value] = value
			continue
		}
		// Of several mappings that are merged, the first wins.
		sources := listOf(value)
		for j := range sources {
			source, isMapping := sources[len(sources)-1-j].(mapping)
			if !isMapping {
				return nil, fmt.Errorf("line %d: << takes only mappings", key.Line)
			}
			maps.Copy(merged, source)
		}
	}
	maps.Copy(merged, own)
	return merged, nil
}

// listOf reads a value that may be one item or a list.
func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// unwrap returns a value without its tag, and whether it had one.
func unwrap(value any) (plain any, replaces bool) {
	if tagged, isTagged := value.(replacement); isTagged {
		return tagged.value, true
	}
	return value, false
}

// dropReplaced removes from base what over replaces.
func dropReplaced(base, over mapping) {
	for key, value := range over {
		switch value := value.(type) {
		case replacement:
			delete(base, key)
		case mapping:
			inner, _ := base[key].(mapping)
			dropReplaced(inner, value)
		}
	}
}
