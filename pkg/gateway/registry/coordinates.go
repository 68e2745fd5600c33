package registry

import (
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/tlog"

	"forge/pkg/text/pattern"
)

// maxPath bounds what can leave in one request. Counted repeats in the patterns would slow every start.
const maxPath = 512

// Part is what a request asks of a package.
type Part int

// An Index lists versions or describes one, and an Archive is the package itself. The rest name no package.
const (
	Index Part = iota
	Archive
	// Checksums is the Go checksum database, and HasChecksums the question whether a proxy serves it.
	Checksums
	HasChecksums
	// CargoConfig tells cargo where the archives are.
	CargoConfig
	// PyPIRelease describes a release, and lies beside the index.
	PyPIRelease
	// Absent is something that a tool looks for and can do without.
	Absent
)

// Coordinates are what a path below a registry names.
type Coordinates struct {
	Part          Part
	Name, Version string
	// Path is what to ask upstream. It is made of checked parts only.
	Path string
}

const (
	npmWord   = `[A-Za-z0-9][\w.-]*`
	npmName   = `(?:@` + npmWord + `/[\w][\w.-]*|` + npmWord + `)`
	semVer    = `\d+\.\d+\.\d+[\w.+-]*`
	crateName = `[A-Za-z][\w-]*`
)

var (
	npmIndex   = pattern.Lazy(`^(` + npmName + `)(/(?:latest|` + semVer + `))?$`)
	npmArchive = pattern.Lazy(`^(` + npmName + `)/-/(.+)\.tgz$`)
	// GitHub's registry has a layout of its own.
	npmDownload = pattern.Lazy(`^download/(` + npmName + `)/(` + semVer + `)/[0-9a-f]+$`)
	npmFolder   = pattern.Lazy(`^api/v4/projects/\d+/packages/npm/(.+)$`)
	// Tools check an install with these.
	npmAbout   = pattern.Lazy(`^-/(?:npm/v1/keys|npm/v1/attestations/(` + npmName + `)@` + semVer + `|package/(` + npmName + `)/dist-tags)$`)
	npmVersion = pattern.Lazy(`^` + semVer + `$`)

	goFile     = pattern.Lazy(`^(.+)/@v/([\w.+!-]+)\.(info|mod|zip)$`)
	goIndex    = pattern.Lazy(`^(.+)/(?:@v/list|@latest)$`)
	goChecksum = pattern.Lazy(`^lookup/(.+)@([\w.+!-]+)$`)

	pypiName = pattern.Lazy(`^[A-Za-z0-9][\w.-]*$`)
	pypiJSON = pattern.Lazy(`^([A-Za-z0-9][\w.-]*)(?:/(\w[\w.+!-]*))?/json$`)
	pypiFile = pattern.Lazy(`^(?:[\w+][\w.+!-]*/)*([A-Za-z0-9][\w.-]*?)-(\d[\w.+!]*)(?:(?:-[\w.]+){3,4}\.whl|\.tar\.gz|\.zip)(\.metadata)?$`)

	cargoIndex   = pattern.Lazy(`^.+/(` + crateName + `)$`)
	cargoArchive = pattern.Lazy(`^` + cargoDownloads + `/(` + crateName + `)/(` + semVer + `)/download$`)
)

// parser reads a decoded path below a registry.
type parser func(path string) (_ Coordinates, valid bool)

// goParser takes the one checksum database that Go may ask.
func goParser(sumDB string) parser {
	return func(path string) (found Coordinates, valid bool) {
		if rest, isSumDB := strings.CutPrefix(path, "sumdb/"+sumDB+"/"); isSumDB && sumDB != "" {
			found, valid = checksumCoordinates(rest)
		} else {
			found, valid = goCoordinates(path)
		}
		found.Path = path
		return found, valid
	}
}

func pypiCoordinates(path string) (Coordinates, bool) {
	name := strings.TrimSuffix(path, "/")
	return Coordinates{Name: name, Path: name + "/"}, pypiName().MatchString(name)
}

// pypiRelease reads a path of PyPI's JSON API, which Poetry asks whatever index pip has.
func pypiRelease(path string) (Coordinates, bool) {
	match := pypiJSON().FindStringSubmatch(path)
	if match == nil {
		return Coordinates{}, false
	}
	return Coordinates{Part: PyPIRelease, Name: match[1], Version: match[2], Path: path}, true
}

// sharedDistribution is for all of a mirror's host, which may hold other archives than Python's.
// Azure and devpi keep theirs outside the index's own folder.
func sharedDistribution(path string) (Coordinates, bool) {
	found, valid := distribution(path)
	return found, valid && (strings.Contains(path, "/pypi/download/") || strings.Contains(path, "/+f/"))
}

func npmCoordinates(path string) (Coordinates, bool) {
	if match := npmIndex().FindStringSubmatch(path); match != nil {
		// At auth/ANYTHING, Artifactory tells the caller their own password.
		return Coordinates{Name: match[1], Path: strings.Replace(match[1], "/", "%2f", 1) + match[2]}, !strings.HasPrefix(strings.ToLower(path), "auth/")
	}
	if match := npmAbout().FindStringSubmatch(path); match != nil {
		name := match[1] + match[2]
		if strings.HasPrefix(name, "@") {
			path = strings.Replace(path, name, strings.Replace(name, "/", "%2f", 1), 1)
		}
		return Coordinates{Name: name, Path: path}, true
	}
	return npmArchiveAt(path)
}

// anyNPMArchive reads an archive's path on a mirror's host. GitLab and GitHub keep theirs outside the registry's own folder.
func anyNPMArchive(path string) (Coordinates, bool) {
	rest := path
	if match := npmFolder().FindStringSubmatch(path); match != nil {
		rest = match[1]
	}
	found, valid := npmArchiveAt(rest)
	found.Path = path
	return found, valid
}

func npmArchiveAt(path string) (Coordinates, bool) {
	if match := npmDownload().FindStringSubmatch(path); match != nil {
		return Coordinates{Part: Archive, Name: match[1], Version: match[2], Path: path}, true
	}
	if match := npmArchive().FindStringSubmatch(path); match != nil {
		// Artifactory repeats the scope in the file's name.
		name := match[1]
		for _, prefix := range []string{name, name[strings.Index(name, "/")+1:]} {
			if version, named := strings.CutPrefix(match[2], prefix+"-"); named && npmVersion().MatchString(version) {
				return Coordinates{Part: Archive, Name: name, Version: version, Path: path}, true
			}
		}
	}
	return Coordinates{}, false
}

func goCoordinates(path string) (found Coordinates, valid bool) {
	if match := goIndex().FindStringSubmatch(path); match != nil {
		name, err := module.UnescapePath(match[1])
		return Coordinates{Name: name}, err == nil
	}
	if match := goFile().FindStringSubmatch(path); match != nil {
		found, valid = moduleVersion(match[1], match[2])
		if match[3] == "zip" {
			found.Part = Archive
		}
	}
	return found, valid
}

func moduleVersion(escapedPath, escapedVersion string) (Coordinates, bool) {
	name, err := module.UnescapePath(escapedPath)
	version, versionErr := module.UnescapeVersion(escapedVersion)
	return Coordinates{Name: name, Version: version}, err == nil && versionErr == nil
}

func checksumCoordinates(path string) (found Coordinates, valid bool) {
	if path == "supported" {
		return Coordinates{Part: HasChecksums}, true
	}
	if match := goChecksum().FindStringSubmatch(path); match != nil {
		found, valid = moduleVersion(match[1], match[2])
	} else {
		_, err := tlog.ParseTilePath(path)
		valid = err == nil || path == "latest"
	}
	found.Part = Checksums
	return found, valid
}

// distribution reads the path of a wheel or a source archive. Every index files them in its own way.
func distribution(path string) (Coordinates, bool) {
	match := pypiFile().FindStringSubmatch(path)
	if match == nil {
		return Coordinates{}, false
	}
	// Amazon's S3 reads a bare plus as a space, and devpi has folders that begin with one.
	folder := path[:strings.LastIndex(path, "/")+1]
	found := Coordinates{Name: match[1], Version: match[2], Path: folder + strings.ReplaceAll(path[len(folder):], "+", "%2B")}
	if match[3] == "" {
		found.Part = Archive
	}
	return found, true
}

func cargoCoordinates(path string) (Coordinates, bool) {
	if match := cargoArchive().FindStringSubmatch(path); match != nil {
		return Coordinates{Part: Archive, Name: match[1], Version: match[2], Path: cargoConfig}, true
	}
	if match := cargoIndex().FindStringSubmatch(path); match != nil {
		name := strings.ToLower(match[1])
		return Coordinates{Name: name, Path: path}, path == cratePrefix(name)+"/"+name
	}
	return Coordinates{Part: CargoConfig}, path == cargoConfig
}

// String names the package in the record.
func (c Coordinates) String() string {
	if c.Version == "" {
		return c.Name
	}
	return c.Name + "@" + c.Version
}
