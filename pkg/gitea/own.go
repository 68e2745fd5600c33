package gitea

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"forge/pkg/config/outbound"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

const checkURL = "Check FORGE_FORGEJO_URL, and that the forge is up. Unset it for the bundled forge."

// own is the edge between the names that forge uses and those of a forge that the user runs.
// There Owner is an ordinary account that forge makes, and Reviewer is the user, who has the token.
type own struct {
	url    string
	ledger *ledgerFile
	next   atomic.Pointer[http.Transport]
	// network is what next was made from. Forge.provisioning guards it.
	network model.Network
	// reviewing keeps a verdict that forge is posting from being taken for one given in the page.
	reviewing sync.Mutex
}

// NewOwn returns the forge at address, which the user runs. What forge has made there is recorded in a file below dir.
func NewOwn(address, dir string, state Store) (*Forge, error) {
	file, err := openLedger(ledgerPath(dir, address), address)
	if err != nil {
		return nil, err
	}
	return newOwn(file, state)
}

func newOwn(file *ledgerFile, state Store) (_ *Forge, err error) {
	o := &own{url: file.read().URL, ledger: file}
	// An authority's file may have gone since. The next command names the present ones.
	if o.route(file.read().Network) != nil {
		err = o.route(model.Network{})
	}
	return &Forge{store: state, naming: o, own: o, base: o.url, transport: o, repositories: map[string]*Repository{}}, err
}

// OwnURL is the address of a forge that the user runs. It is empty for the bundled one.
func (f *Forge) OwnURL() string {
	if f.own == nil {
		return ""
	}
	return f.own.url
}

// OwnPage returns the address of a PagePath in a forge that the user runs.
func (f *Forge) OwnPage(path string) string { return f.own.linkTo(path) }

func (o *own) route(network model.Network) error {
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
	if !strings.HasPrefix(path, "/api/v1/") || strings.HasPrefix(path, repositories) {
		return nil, fmt.Errorf("%s is not in a repository that forge made", address)
	}
	return url.Parse(address)
}
