package model

import (
	"strconv"
	"strings"
	"time"
)

// Endpoint is an engine's address.
type Endpoint struct {
	Host string `json:"host"`
	// CertDir holds ca.pem, cert.pem and key.pem for an engine behind TLS.
	CertDir string `json:"certDir,omitempty"`
}

// SSHScheme begins the address of an engine that is reached through ssh.
const SSHScheme = "ssh://"

// OverSSH reports whether the engine is on another machine, behind the user's ssh.
func (e Endpoint) OverSSH() bool { return strings.HasPrefix(e.Host, SSHScheme) }

// Cluster is the user's choice of cluster. It holds no credential.
type Cluster struct {
	// Kubeconfig has the paths in KUBECONFIG. With none, the usual file is read.
	Kubeconfig []string `json:"kubeconfig"`
	// Context is empty for the current one.
	Context      string `json:"context"`
	Namespace    string `json:"namespace"`
	RuntimeClass string `json:"runtimeClass"`
	// Registry is where nodes pull forge's images from. With none, they must have them already.
	Registry string `json:"registry"`
	// ScheduleTimeout is how long a pod may wait for a node.
	ScheduleTimeout time.Duration `json:"patience"`
}

// The sources of a sandbox's tools, for a user or a stored job that names none.
const (
	DefaultMicromambaImage = "docker.io/mambaorg/micromamba:2"
	DefaultChannel         = "conda-forge"
)

// ImageOptions are the user's settings that builds need.
type ImageOptions struct {
	BaseImage  string `json:"baseImage"`
	ForgeImage string `json:"forgeImage"`
	// MicromambaImage has /bin/micromamba, which downloads tools from Channel.
	MicromambaImage string `json:"micromambaImage"`
	Channel         string `json:"channel"`
	Network         string `json:"network"`
	// Proxy holds the proxy variables, which the engine keeps out of an image's history.
	Proxy map[string]string `json:"proxy"`
	// CAFiles are the paths of the user's extra certificate authorities.
	CAFiles []string    `json:"caFiles"`
	Setup   SetupLimits `json:"setup"`
	// Go is the path of the user's Go, or empty if there is none.
	Go string `json:"go"`
}

// PageAddress is where the pages are. In a setting, Port is 0 for the first that is free.
type PageAddress struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// Authority is the address as a browser writes it.
func (a PageAddress) Authority() string {
	if a.Port == 80 {
		return a.Host
	}
	return a.Host + ":" + strconv.Itoa(a.Port)
}

// URL returns the address of path.
func (a PageAddress) URL(path string) string { return "http://" + a.Authority() + path }

// ForgeAccess is how to reach a forge that the user runs. With no URL, it means the bundled one.
type ForgeAccess struct {
	URL     string  `json:"url"`
	Token   string  `json:"token"`
	Network Network `json:"network"`
}

// Name says in a message which forge is meant.
func (a ForgeAccess) Name() string {
	if a.URL == "" {
		return "the bundled forge"
	}
	return "the forge at " + a.URL
}
