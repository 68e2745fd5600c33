package registry

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

const (
	cargoConfig = "config.json"
	// cargoDownloads is the gateway's own folder below the index, so that the door needs no second host.
	cargoDownloads = "crates"
)

type crateIndex struct {
	Downloads string `json:"dl"`
}

// CargoConfigAt returns the configuration of the index at base. It names no API, so cargo offers no publishing.
func CargoConfigAt(base string) []byte {
	encoded, _ := json.Marshal(crateIndex{Downloads: base + cargoDownloads})
	return encoded
}

// CrateTemplate reads from an index's configuration where its archives are.
func CrateTemplate(config io.Reader) (string, error) {
	var index crateIndex
	switch err := json.NewDecoder(io.LimitReader(config, 64<<10)).Decode(&index); {
	case err != nil || index.Downloads == "":
		return "", errors.New("the registry's config.json does not say where its crates are")
	case strings.Contains(index.Downloads, "{sha256-checksum}"):
		return "", errors.New("the registry files its crates by checksum, which forge does not support")
	case strings.Contains(index.Downloads, "{"):
		return index.Downloads, nil
	}
	return strings.TrimSuffix(index.Downloads, "/") + "/{crate}/{version}/download", nil
}

// CrateURL fills in a template.
func CrateURL(template string, crate Coordinates) string {
	prefix := cratePrefix(crate.Name)
	return strings.NewReplacer("{crate}", crate.Name, "{version}", crate.Version,
		"{prefix}", prefix, "{lowerprefix}", strings.ToLower(prefix)).Replace(template)
}

// cratePrefix is the folder of the index that has a crate.
func cratePrefix(name string) string {
	switch len(name) {
	case 1:
		return "1"
	case 2:
		return "2"
	case 3:
		return "3/" + name[:1]
	}
	return name[:2] + "/" + name[2:4]
}
