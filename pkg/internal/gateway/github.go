package gateway

import "net/http"

// GitHub is the one repository there whose issues and PRs the agent may read. Its zero value allows nothing.
type GitHub struct {
	// API is a base URL, and Repo is OWNER/NAME.
	API, Repo, Token string
	Transport        http.RoundTripper
}
