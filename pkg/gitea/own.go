package gitea

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/semaphore"

	"forge/pkg/config/outbound"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const checkURL = "Check FORGE_FORGEJO_URL, and that the forge is up. Unset it for the bundled forge."

// own is the backend of a forge that the user runs.
// There Owner is an ordinary account that forge makes, and Reviewer is the user, who has the token.
type own struct {
	forge  *Forge
	url    string
	ledger *ledgerFile
	next   atomic.Pointer[http.Transport]
	// checkingToken is held by CheckToken. It guards network, which next was made from.
	checkingToken *semaphore.Weighted
	network       model.Network
}

// NewOwn returns the forge at address, which the user runs. What forge has made there is recorded in a file below dir.
func NewOwn(address, dir string, state Store) (*Forge, error) {
	o, err := newOwn(filepath.Join(dir, fmt.Sprintf("%.8x.json", sha256.Sum256([]byte(address)))), address, state)
	if err != nil {
		return nil, err
	}
	return o.forge, nil
}

// newOwn starts a ledger for address if there is none at path.
func newOwn(path, address string, state Store) (*own, error) {
	file := &ledgerFile{path: path, content: ledger{URL: address}}
	encoded, err := os.ReadFile(file.path)
	if err == nil {
		err = json.Unmarshal(encoded, &file.content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		const remedy = "Restore it from a backup, or move it away to start afresh in that forge."
		return nil, problem.Wrap(err, "cannot read "+path, remedy)
	}
	o := &own{url: file.read().URL, ledger: file, checkingToken: semaphore.NewWeighted(1)}
	o.forge = newForge(o, o.url, state)
	// An authority's file may have gone since. The next command names the present ones.
	if o.useNetwork(file.read().Network) != nil {
		return o, o.useNetwork(model.Network{})
	}
	return o, nil
}

func (o *own) Address() string     { return o.url }
func (*own) HoldsReplies() bool    { return false } // It drops one after half a minute.
func (*own) othersCanEdit() bool   { return true }
func (*own) allowsForcePush() bool { return false } // Forgejo lacks the setting.

// The user runs the server, backs it up, and has it collect its garbage.
func (*own) Connected() bool                                       { return true }
func (*own) Boot(context.Context) error                            { return nil }
func (o *own) Stop(ctx context.Context) error                      { return o.Disconnect(ctx) }
func (*own) Prepare(context.Context, func() (string, error)) error { return nil }
func (*own) Image() string                                         { return "" }
func (*own) UseBackup(Backup)                                      {}
func (*own) compact(context.Context, string) error                 { return nil }

func (o *own) Disconnect(context.Context) error {
	o.next.Load().CloseIdleConnections()
	return nil
}

func (o *own) credential(role string, _ accounts) credential {
	return credential{token: o.ledger.read().account(role).Token}
}

func (o *own) loginOf(role string) string { return o.ledger.read().account(role).Name }

// role goes by ids. Someone who happens to have the name of a role is set apart.
func (o *own) role(user *sdk.User) string {
	name := login(user)
	switch known := o.ledger.read(); {
	case user == nil:
	case user.ID == known.Owner.ID:
		return Owner
	case user.ID == known.Reviewer.ID:
		return Reviewer
	case strings.EqualFold(name, Owner), strings.EqualFold(name, Reviewer):
		return "user/" + name
	}
	return name
}

func (o *own) agentToken(repo Record) string {
	return o.ledger.read().Repositories[repo.Slug].Agent.Token
}

func (o *own) PageLink(path string) string {
	return o.url + "/" + o.loginOf(Owner) + strings.TrimPrefix(path, "/"+Owner)
}

func (o *own) pathOf(link string) string {
	return strings.Replace(link, o.PageLink(PagePath("")), PagePath(""), 1)
}

func (o *own) useNetwork(network model.Network) error {
	transport, err := outbound.Transport(network)
	if err != nil {
		return err
	}
	transport.MaxIdleConnsPerHost, o.network = 16, network
	if old := o.next.Swap(transport); old != nil {
		old.CloseIdleConnections()
	}
	return nil
}

// RoundTrip sends what is meant for Owner's repositories to those of the account that forge made.
func (o *own) RoundTrip(request *http.Request) (*http.Response, error) {
	address, err := locate(o.url, o.ledger.read().Owner.Name, request.URL.String())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.URL = address
	res, err := o.next.Load().RoundTrip(request)
	if err != nil {
		return nil, problem.Wrap(err, "cannot reach the forge at "+o.url, checkURL)
	}
	return res, nil
}

// locate maps the address of a request. No other owner's repository can be named through it.
func locate(base, owner, address string) (*url.URL, error) {
	const repositories = "/api/v1/repos/"
	path, _ := strings.CutPrefix(address, base)
	for _, prefix := range []string{repositories, "/"} {
		if rest, found := strings.CutPrefix(path, prefix+Owner+"/"); found && owner != "" {
			return url.Parse(base + prefix + owner + "/" + rest)
		}
	}
	// The forge takes a token for an attachment only at this address. Download gets the id from an item of Owner's.
	if attachmentAddress().MatchString(path) {
		return url.Parse(base + path)
	}
	if !strings.HasPrefix(path, "/api/v1/") || strings.HasPrefix(path, repositories) {
		return nil, fmt.Errorf("%s is not in a repository that forge made", address)
	}
	return url.Parse(address)
}
