package registry

import (
	"encoding/json"
	"html"
	"net/url"
	"path"
	"strings"

	"forge/pkg/model/grant"
	"forge/pkg/text/pattern"
)

var indexLink = pattern.Lazy(`href="([^"#]+)#sha256=(\w+)"`)

type hashes struct {
	SHA256 string `json:"sha256"`
}

// indexFile is a file as a Python index lists it.
type indexFile struct {
	URL    string `json:"url"`
	Hashes hashes `json:"hashes"`
}

// release has what Poetry reads of PyPI's JSON API. Where Requires is null, it looks in the files.
type release struct {
	Info struct {
		Name     string   `json:"name"`
		Version  string   `json:"version"`
		Summary  string   `json:"summary"`
		Requires []string `json:"requires_dist"`
		Python   *string  `json:"requires_python"`
	} `json:"info"`
	Files []releaseFile `json:"urls"`
}

type releaseFile struct {
	Name    string `json:"filename"`
	URL     string `json:"url"`
	Type    string `json:"packagetype"`
	Digests hashes `json:"digests"`
}

// PyPIIndex returns the route to the list of a project's files.
func (m *Map) PyPIIndex(name string) Route {
	found, _ := pypiCoordinates(name)
	return m.route(front{door: grant.PyPI, isDefault: true}, found)
}

// DescribeRelease answers for PyPI's JSON API, which many mirrors lack, from a project's page in the index.
func DescribeRelease(wanted Coordinates, page []byte, at *url.URL) (_ []byte, found bool) {
	var described release
	described.Info.Name, described.Info.Version = wanted.Name, wanted.Version
	for _, file := range indexFiles(page) {
		address, err := at.Parse(file.URL)
		if err != nil {
			continue
		}
		name := path.Base(address.Path)
		if archive, valid := distribution(name); !valid || !strings.EqualFold(archive.Version, wanted.Version) {
			continue
		}
		kind := "sdist"
		if strings.HasSuffix(name, ".whl") {
			kind = "bdist_wheel"
		}
		address.Fragment = ""
		described.Files = append(described.Files, releaseFile{Name: name, URL: address.String(), Type: kind, Digests: file.Hashes})
	}
	encoded, _ := json.Marshal(described)
	return encoded, len(described.Files) > 0
}

// indexFiles reads a page in either of its forms, JSON or HTML.
func indexFiles(page []byte) []indexFile {
	var index struct {
		Files []indexFile `json:"files"`
	}
	if json.Unmarshal(page, &index) == nil {
		return index.Files
	}
	var files []indexFile
	for _, link := range indexLink().FindAllStringSubmatch(string(page), -1) {
		files = append(files, indexFile{URL: html.UnescapeString(link[1]), Hashes: hashes{SHA256: link[2]}})
	}
	return files
}
