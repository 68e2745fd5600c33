package buildkit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// unpacking describes the step that unpacks an uploaded context, and its record in the cache.
const unpacking = "copy /context /"

// record is one layer in the build cache.
type record struct {
	description string
	parents     []string
}

// isStep is false for an unpacked context, and for a reference to the layers of an image that a build read.
// Nothing says whose those are. The containerd image store leaves the latter without a description.
func (r record) isStep() bool {
	isImage := r.description == "" || strings.HasPrefix(r.description, "from local ") || strings.HasPrefix(r.description, "pulled from ")
	return !isImage && r.description != unpacking
}

// ErrShared keeps the cache as it is. With the containerd image store, removing any one record makes BuildKit forget
// which steps the others are the results of, so the user's next builds would start from nothing.
var ErrShared = errors.New("your own builds would lose their cache with it")

// DropCache removes the cache of the stages whose first step has one of marks in its description, unless there are other steps.
// Images lose nothing by it. BuildKit keeps what a running build uses.
func (c *Client) DropCache(ctx context.Context, marks ...string) error {
	records := map[string]record{}
	err := c.call(ctx, "DiskUsage", nil, func(usage fields) error {
		const id, parent, description, parents = 1, 5, 9, 12
		return usage.each(1, func(found fields) {
			records[found.last(id)] = record{description: found.last(description), parents: slices.Concat(found[parent], found[parents])}
		})
	})
	ours := marked(records, append([]string{contextURL}, marks...))
	if err != nil || len(ours) == 0 {
		return err
	}
	for id, found := range records {
		if found.isStep() && !ours[id] {
			return ErrShared
		}
	}
	const filter, all = 1, 2
	request := message{}.varint(all, 1)
	for _, id := range slices.Sorted(maps.Keys(records)) {
		request = request.text(filter, "id=="+id)
	}
	return c.call(ctx, "Prune", request, ignore)
}

// marked returns the records that have a mark, and those on top of them.
func marked(records map[string]record, marks []string) map[string]bool {
	children, reached := map[string][]string{}, map[string]bool{}
	var queue []string
	for id, found := range records {
		for _, parent := range found.parents {
			children[parent] = append(children[parent], id)
		}
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(found.description, mark) }) {
			queue = append(queue, id)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !reached[id] {
			reached[id] = true
			queue = append(queue, children[id]...)
		}
	}
	return reached
}
