// Package anthropic holds the user's way to Anthropic's API, for as long as a session needs it.
package anthropic

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"forge/pkg/internal/problem"
)

// Access is the key, with the user's proxy and certificate authorities.
type Access struct {
	URL     string            `json:"url"`
	Key     string            `json:"key"`
	Proxy   map[string]string `json:"proxy"`
	CAFiles []string          `json:"caFiles"`
}

var modelID = regexp.MustCompile(`^claude-[a-z0-9.-]{1,80}$`)

// IsModelID reports whether name is the full id of a model, and no alias.
func IsModelID(name string) bool { return modelID.MatchString(name) }

// CheckKey refuses a missing key, and a subscription's token. Anthropic's terms do not let a product pass those on.
func CheckKey(key string) error {
	const remedy = "Put an API key from the Claude Console in ANTHROPIC_API_KEY, or run `forge config set FORGE_AGENT_API_KEY -`."
	switch {
	case key == "":
		return problem.New("--claude needs an Anthropic API key, and none is set", remedy)
	case strings.HasPrefix(key, "sk-ant-oat"), strings.HasPrefix(key, "sk-ant-ort"):
		return problem.New("that key is a Claude subscription's token, and forge takes API keys only", remedy)
	}
	return nil
}

// Transport reaches the API. It has no timeout for a reply, and uses no proxy for loopback.
func (a Access) Transport() (*http.Transport, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	for _, path := range a.CAFiles {
		certificates, err := os.ReadFile(filepath.Clean(path))
		if err != nil {
			return nil, problem.Wrap(err, "cannot read your certificate authorities", "Correct SSL_CERT_FILE or NODE_EXTRA_CA_CERTS, or unset it.")
		}
		roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(certificates), "\ufeff")))
	}
	proxy := (&httpproxy.Config{HTTPSProxy: a.Proxy["HTTPS_PROXY"], NoProxy: a.Proxy["NO_PROXY"]}).ProxyFunc()
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	transport.TLSClientConfig, transport.DisableCompression = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, true
	return transport, nil
}

// Keys is a folder with one private file for each running session, so that a new supervisor can go on.
// They are not in the database, which keeps what it has deleted.
type Keys string

func (k Keys) path(session string) string { return filepath.Join(string(k), session+".json") }

// Write stores a session's access.
func (k Keys) Write(session string, access Access) error {
	encoded, err := json.Marshal(access)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(string(k), 0o700), os.WriteFile(k.path(session), encoded, 0o600))
}

// Read returns a session's access.
func (k Keys) Read(session string) (access Access, err error) {
	encoded, err := os.ReadFile(k.path(session))
	if err == nil {
		err = json.Unmarshal(encoded, &access)
	}
	return access, err
}

// Forget removes a session's access, if it has one.
func (k Keys) Forget(session string) error {
	if err := os.Remove(k.path(session)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
