package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/docker/go-units"

	"forge/pkg/api/guestapi"
	"forge/pkg/api/ratelimit"
	"forge/pkg/gateway/refusal"
	"forge/pkg/model"
)

const (
	// maxGitHubRequests leaves most of an hour's rate limit to the user, and gives each request an entry in the record.
	maxGitHubRequests = maxListed
	// maxGitHubBytes bounds all the replies that go into one answer.
	maxGitHubBytes = 16 * units.MiB
)

// gitHubReader makes the requests to GitHub that answer one request of the agent's.
type gitHubReader struct {
	door *gitHubDoor
	hub  GitHub
	// left is how many more bytes it may read.
	left int64
}

// gitHubFailure is an error from GitHub itself. A receipt does not count it as a refusal.
type gitHubFailure struct{ *refusal.Refusal }

// get reads a path below the repository's. It follows no redirect, so the token goes nowhere else.
func (v *gitHubReader) get(ctx context.Context, path, mediaType string) ([]byte, error) {
	if wait := time.Until(v.door.limitedUntil); wait > 0 {
		return nil, rateLimited(wait)
	}
	if v.door.gateway.gitHubRequests() >= maxGitHubRequests {
		return nil, refusal.New("github-requests", fmt.Sprintf("this session has made its %d requests to GitHub",
			maxGitHubRequests), "Work with what you have read.")
	}
	// #nosec G704 -- the user's host, and a path of numbers and fixed words
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, v.hub.API+"/repos/"+v.hub.Repo+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + v.hub.Token}, "Accept": {mediaType}, "User-Agent": {"forge"}}
	v.door.gateway.recordSampled(model.Event{Kind: model.EventRead, Verdict: model.Allow, Rule: gitHubRule, Target: v.hub.fullName() + path})
	res, err := v.hub.Transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach GitHub: %w", err)
	}
	defer func() { _ = res.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(res.Body, v.left+1))
	if err != nil {
		return nil, fmt.Errorf("GitHub's reply broke off: %w", err)
	}
	v.left -= int64(len(body))
	if v.left < 0 {
		return nil, refusal.New("size", "GitHub's answer is larger than "+units.BytesSize(maxGitHubBytes),
			"Ask for fewer fields, or ask the user for the part that you need.")
	}
	// Someone may have pasted the token into an issue, and an error page may repeat the request.
	body = bytes.ReplaceAll(body, []byte(v.hub.Token), []byte("[masked]"))
	if res.StatusCode != http.StatusOK {
		return nil, v.explain(res, body)
	}
	return body, nil
}

func (v *gitHubReader) explain(res *http.Response, body []byte) error {
	var said struct{ Message string }
	_ = json.Unmarshal(body, &said) // Without a message, the status has to do.
	if wait := rateLimit(res, body); wait > 0 {
		v.door.limitedUntil = time.Now().Add(wait)
		return rateLimited(wait)
	}
	remedy := "Try again later."
	switch code := res.StatusCode; {
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		remedy = "Tell the user that FORGE_GITHUB_TOKEN is not accepted for this."
	case code == http.StatusNotFound, code == http.StatusGone:
		remedy = "Check the number with `gh issue list` or `gh pr list`. If those fail too, FORGE_GITHUB_TOKEN cannot see the repository."
	case code >= http.StatusMultipleChoices && code < http.StatusBadRequest:
		remedy = "The item or the repository has moved, and the gateway follows no redirect. Tell the user."
	case code < http.StatusInternalServerError:
		remedy = "Ask for less, or ask the user for the part that you need."
	}
	return gitHubFailure{&refusal.Refusal{Reason: fmt.Sprintf("GitHub answered %d %.200q", res.StatusCode, said.Message), Remedy: remedy}}
}

// rateLimit returns how long GitHub wants no request, or 0. It may ban a token that goes on regardless.
func rateLimit(res *http.Response, body []byte) time.Duration {
	if res.StatusCode != http.StatusForbidden && res.StatusCode != http.StatusTooManyRequests {
		return 0
	}
	if wait := ratelimit.GitHub(res.Header, time.Now()); wait > 0 {
		return wait
	}
	if res.StatusCode == http.StatusTooManyRequests || bytes.Contains(body, []byte("rate limit")) {
		return time.Minute
	}
	return 0
}

func rateLimited(wait time.Duration) error {
	return gitHubFailure{&refusal.Refusal{Reason: "GitHub's rate limit is reached",
		Remedy: fmt.Sprintf("Try again in %s.", (wait + time.Second).Truncate(time.Second))}}
}

func fromGitHub[T any](ctx context.Context, v *gitHubReader, path string) (value T, err error) {
	body, err := v.get(ctx, path, "application/vnd.github+json")
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("GitHub's reply cannot be read: %w", err)
	}
	return value, nil
}

// allFromGitHub counts the pages itself, and takes no address from a reply.
func allFromGitHub[Page, Entry any](ctx context.Context, v *gitHubReader, path string, entries func(Page) []Entry) (all []Entry, err error) {
	for page := 1; page <= guestapi.GitHubPages; page++ {
		found, err := fromGitHub[Page](ctx, v, path+"?"+pageQuery(page))
		all = append(all, entries(found)...)
		if err != nil || len(all) < page*guestapi.GitHubPageSize {
			return all, err
		}
	}
	return nil, refusal.New("size", fmt.Sprintf("GitHub has %d or more entries at %s", len(all), path), "Use --json with other fields.")
}

func pageQuery(page int) string {
	return fmt.Sprintf("per_page=%d&page=%d", guestapi.GitHubPageSize, page)
}
