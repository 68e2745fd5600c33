package gitea

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
)

// maxTreePages bounds the search of a tree. The forge lists all of it for each page of 1,000 entries.
const maxTreePages = 10

// File returns the first limit bytes of a commit's file, and whether there is such a file.
func (a Actor) File(ctx context.Context, commit, path string, limit int64) (content string, found bool, err error) {
	if !fs.ValidPath(path) || commit == "" {
		return "", false, nil
	}
	address := url.URL{Path: apiPath(a.slug) + "/raw/" + path, RawQuery: url.Values{"ref": {commit}}.Encode()}
	reply, err := a.send(ctx, request{method: http.MethodGet, path: address.String()})
	if isNotFound(err) {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	defer func() { _ = reply.Close() }()
	data, err := io.ReadAll(io.LimitReader(reply, limit))
	return string(data), true, err
}

// Paths returns those of a commit that are wanted: all at its top, and then any among its first 10,000.
func (a Actor) Paths(ctx context.Context, commit string, wanted func(path string) bool) (paths []string, err error) {
	type listing struct {
		Tree  []treeEntry
		Total int `json:"total_count"`
	}
	for page, seen := 0, 0; page <= maxTreePages; page++ {
		query := fmt.Sprintf("/git/trees/%s?recursive=%t&page=%d", commit, page > 0, max(page, 1))
		found, err := getJSON[listing](ctx, a, query, maxDetailPage)
		if err != nil {
			return nil, err
		}
		for _, entry := range found.Tree {
			if wanted(entry.Path) && !slices.Contains(paths, entry.Path) {
				paths = append(paths, entry.Path)
			}
		}
		if page > 0 {
			seen += len(found.Tree)
		}
		if seen >= found.Total {
			break
		}
	}
	return paths, nil
}
