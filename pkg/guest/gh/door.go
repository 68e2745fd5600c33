package gh

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"forge/pkg/api/guestapi"
	"forge/pkg/model"
)

// send calls the door. A refusal's text is the error.
func send(method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequest(method, guestapi.DoorURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// A transport of its own heeds no proxy setting.
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("gh: the forge cannot be reached (%w). It may be restarting, so try again shortly", err)
	}
	defer func() { _ = res.Body.Close() }()
	reply, err := io.ReadAll(res.Body)
	if res.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(reply)))
	}
	return reply, err
}

func get[Out any](path string) (Out, error) { return decode[Out](send(http.MethodGet, path, nil)) }

func decode[Out any](reply []byte, err error) (out Out, _ error) {
	if err == nil {
		err = json.Unmarshal(reply, &out)
	}
	return out, err
}

// write changes something in the forge, and returns the item as it is then.
func write[In model.Draft | guestapi.Edit | guestapi.Comment](method, path string, in In) (guestapi.Item, error) {
	body, _ := json.Marshal(in)
	return decode[guestapi.Item](send(method, guestapi.ItemsPath+path, body))
}

// source is where items are read from.
type source struct {
	guestapi.About
	// remote is the [HOST/]OWNER/NAME of a repository on GitHub. It is empty for the forge.
	remote string
}

func (s source) name() string {
	if parts := strings.Split(s.remote, "/"); len(parts) > 1 {
		return strings.Join(parts[len(parts)-2:], "/")
	}
	return s.Repository
}

func (s source) route(path string, query url.Values) string {
	if s.remote == "" {
		return guestapi.ItemsPath + path + "?" + query.Encode()
	}
	query.Set("repo", s.remote)
	return guestapi.GitHubPath + path + "?" + query.Encode()
}

func (s source) item(number int64, parts ...guestapi.Part) (guestapi.Item, error) {
	names := each(parts, func(part guestapi.Part) string { return string(part) })
	return get[guestapi.Item](s.route(fmt.Sprintf("/%d", number), url.Values{"with": {strings.Join(names, ",")}}))
}

// diff returns a PR's changes. format is diff or patch.
func (s source) diff(number int64, format string) (string, error) {
	text, err := send(http.MethodGet, s.route(fmt.Sprintf("/%d/%s", number, format), url.Values{}), nil)
	return string(text), err
}

// items returns the newest items that pass f, up to limit. cut is true if GitHub has more than were looked through.
func (s source) items(f filter, limit int) (found []guestapi.Item, cut bool, err error) {
	state := f.state
	if state == merged {
		state = closed
	}
	for page := 1; page <= guestapi.GitHubPages; page++ {
		items, err := get[[]guestapi.Item](s.route("", url.Values{"kind": {string(f.kind)}, "state": {state}, "page": {fmt.Sprint(page)}}))
		if err != nil {
			return nil, false, err
		}
		for _, item := range items {
			// An item that is opened between two pages pushes another onto both.
			repeated := len(found) > 0 && found[len(found)-1].Number == item.Number
			if len(found) < limit && f.passes(item) && !repeated {
				found = append(found, item)
			}
		}
		if s.remote == "" || len(found) == limit || len(items) < guestapi.GitHubPageSize {
			return found, false, nil
		}
	}
	return found, true, nil
}
