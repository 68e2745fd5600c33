package buildkit

import (
	"context"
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

// DropCache removes the cache of the builds that have a step whose description holds one of marks.
// Images lose nothing by it. BuildKit keeps what a running build uses, and what another build is made from.
func (c *Client) DropCache(ctx context.Context, marks ...string) error {
	records := map[string]record{}
	err := c.call(ctx, "DiskUsage", nil, func(usage fields) error {
		const id, parent, description, parents = 1, 5, 9, 12
		return usage.each(1, func(found fields) {
			records[found.last(id)] = record{description: found.last(description), parents: slices.Concat(found[parent], found[parents])}
		})
	})
	ids := related(records, append([]string{contextURL}, marks...))
	// With no filter, the user's whole cache would go.
	if err != nil || len(ids) == 0 {
		return err
	}
	const filter, all = 1, 2
	request := message{}.varint(all, 1)
	for _, id := range ids {
		request = request.text(filter, "id=="+id)
	}
	return c.call(ctx, "Prune", request, ignore)
}

// related returns the records that have a mark, those on top of them, and those beneath them.
// If there are any, it adds the unpacked contexts, and the records that only refer to the layers of an image that a build read.
// Nothing says whose those are, and they would keep forge's images on the disk.
func related(records map[string]record, marks []string) (ids []string) {
	children := map[string][]string{}
	var marked, unnamed []string
	for id, found := range records {
		for _, parent := range found.parents {
			children[parent] = append(children[parent], id)
		}
		if slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(found.description, mark) }) {
			marked = append(marked, id)
		}
		// The first is from the containerd image store, and the second from the older one.
		if found.description == "" || strings.HasPrefix(found.description, "from local ") || found.description == unpacking {
			unnamed = append(unnamed, id)
		}
	}
	if len(marked) == 0 {
		return nil
	}
	above := reach(marked, func(id string) []string { return children[id] })
	beneath := reach(append(unnamed, marked...), func(id string) []string { return records[id].parents })
	ids = slices.Concat(above, beneath)
	slices.Sort(ids)
	return slices.Compact(ids)
}

// reach returns from, and all that next leads to.
func reach(from []string, next func(id string) []string) (reached []string) {
	seen := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !seen[id] {
			seen[id] = true
			reached = append(reached, id)
			queue = append(queue, next(id)...)
		}
	}
	return reached
}
