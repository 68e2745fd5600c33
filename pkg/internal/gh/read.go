package gh

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/internal/guestapi"
)

// The states of an item.
const (
	open   = "open"
	closed = "closed"
	merged = "merged"
)

func (c *command) list() error {
	state, head := c.flags.StringP("state", "s", "open", ""), c.flags.StringP("head", "H", "", "")
	limit, fields := c.flags.IntP("limit", "L", 30, ""), c.flags.String("json", "", "")
	if err := c.parse(0); err != nil {
		return err
	}
	// As on GitHub, a merged PR is also a closed one.
	states, known := map[string][]string{
		open: {open}, closed: {closed, merged}, merged: {merged}, "all": {open, closed, merged},
	}[strings.ToLower(*state)]
	if !known {
		return fmt.Errorf("gh: %q is not a state. Give open, closed, merged or all", *state)
	}
	items, err := newestFirst()
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item guestapi.Item) bool {
		return item.Kind != c.kind || !slices.Contains(states, item.State) || (*head != "" && item.Head != *head)
	})
	items = items[:min(max(*limit, 0), len(items))]
	if *fields != "" {
		return json.NewEncoder(c.stdout).Encode(items)
	}
	for _, item := range items {
		if _, err := fmt.Fprintf(c.stdout, "%d\t%s\t%s\t%s\n", item.Number, item.Title, item.Head, item.State); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) view() error {
	fields := c.flags.String("json", "", "")
	c.flags.BoolP("comments", "c", true, "")
	if err := c.parse(1); err != nil {
		return err
	}
	path, err := c.itemPath()
	if err != nil {
		return err
	}
	item, err := get[guestapi.Item](path)
	if err != nil {
		return err
	}
	if *fields != "" {
		return json.NewEncoder(c.stdout).Encode(item)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "title:\t%s\nnumber:\t%d\nstate:\t%s\nurl:\t%s\n--\n%s\n", item.Title, item.Number, item.State, item.URL, item.Body)
	for _, comment := range item.Comments {
		fmt.Fprintf(&text, "--\nauthor:\t%s\n%s\n", comment.Author, comment.Body)
	}
	_, err = fmt.Fprint(c.stdout, text.String())
	return err
}

// itemPath finds the item that the argument names: a number, a URL or a branch. With none, it is this branch's PR.
func (c *command) itemPath() (string, error) {
	name := c.flags.Arg(0)
	if strings.Contains(name, "://") {
		name = path.Base(name)
	}
	if number, err := strconv.ParseUint(strings.TrimPrefix(name, "#"), 10, 63); err == nil {
		return fmt.Sprintf("/%d", number), nil
	}
	if c.kind == guestapi.Issue {
		return "", errors.New("gh: give the issue's number")
	}
	var err error
	if name == "" {
		if name, err = currentBranch(); err != nil {
			return "", err
		}
	}
	items, err := newestFirst()
	if err != nil {
		return "", err
	}
	items = slices.DeleteFunc(items, func(item guestapi.Item) bool { return item.Head != name })
	if len(items) == 0 {
		return "", fmt.Errorf("gh: no pull request found for branch %q", name)
	}
	// A branch may have had several. The open one is meant, or failing that the newest.
	i := slices.IndexFunc(items, func(item guestapi.Item) bool { return item.State == open })
	return fmt.Sprintf("/%d", items[max(i, 0)].Number), nil
}

func newestFirst() ([]guestapi.Item, error) {
	items, err := get[[]guestapi.Item]("")
	slices.SortFunc(items, func(a, b guestapi.Item) int { return cmp.Compare(b.Number, a.Number) })
	return items, err
}
