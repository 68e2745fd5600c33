package model

// Secrets are the user's credentials and network settings. None of them enters a sandbox.
type Secrets struct {
	Network Network `json:"network"`
	// Anthropic, when set, stands in place of Ollama.
	Anthropic *AnthropicAccess `json:"anthropic"`
	GitHub    GitHubAccess     `json:"github"`
	Sources   Registries       `json:"sources"`
	Authority Authority        `json:"authority"`
}

// Authority is the certificate and the key, in DER, with which the gateway answers a sandbox's HTTPS.
type Authority struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// GitHubAccess is the one repository whose issues and PRs the agent may read.
type GitHubAccess struct {
	API   string `json:"api"`
	Repo  string `json:"repo"`
	Token string `json:"token"`
}

// Network is the user's proxy and certificate authorities.
type Network struct {
	Proxy   map[string]string `json:"proxy"`
	CAFiles []string          `json:"caFiles"`
}

// AnthropicAccess is where the API is, and the key.
type AnthropicAccess struct {
	URL string `json:"url"`
	Key string `json:"key"`
}
