package registry

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"forge/pkg/model"
	"forge/pkg/model/grant"
)

// front is a URL below which a sandbox asks for packages.
type front struct {
	door  grant.Kind
	base  string
	parse parser
	// isIndex means that it is a registry's own address, and isDefault that the user's mirrors stand behind it.
	isIndex, isDefault bool
	target             grant.Target
	path               string
}

// Map knows which addresses belong to which door, and what stands behind them.
type Map struct {
	defaults Defaults
	sources  model.Registries
	fronts   []front
}

// NewMap joins an image's defaults with the user's configuration.
func NewMap(defaults Defaults, sources model.Registries) *Map {
	m := &Map{defaults: defaults, sources: sources}
	if defaults.Distrusted {
		m.defaults, _ = ParseDefaults(sources[grant.Go].Stock)
	}
	parsers := map[grant.Kind]parser{
		grant.NPM: npmCoordinates, grant.Go: goParser(m.defaults.SumDB), grant.PyPI: pypiCoordinates,
		grant.Cargo: cargoCoordinates, grant.Maven: mavenCoordinates, grant.RubyGems: gemCoordinates,
	}
	for _, door := range grant.Doors() {
		if defaults.Distrusted {
			m.add(front{door: door, base: defaults.Registries[door], parse: parsers[door], isIndex: true, isDefault: true}, ".")
		}
		m.addIndex(front{door: door, base: m.defaults.Registries[door], parse: parsers[door], isDefault: true})
		for _, mirror := range sources[door].Mirrors {
			m.addIndex(front{door: door, base: mirror.URL, parse: parsers[door]})
			if mirror.Aside {
				m.add(front{door: door, base: mirror.URL, parse: gemInFolder}, ".")
			}
		}
	}
	m.addIndex(front{door: grant.NPM, base: yarnAlias, parse: npmCoordinates, isDefault: true})
	m.add(front{door: grant.PyPI, base: pypiFiles, parse: distribution}, ".")
	m.add(front{door: grant.PyPI, base: pypi, parse: pypiRelease, isDefault: true}, "../pypi/")
	m.addIndex(front{door: grant.PyPI, base: pypi, parse: pypiCoordinates, isDefault: true})
	m.addIndex(front{door: grant.Maven, base: gradlePlugins, parse: mavenCoordinates})
	m.addIndex(front{door: grant.Maven, base: gradleReleases, parse: gradleRelease})
	m.addIndex(front{door: grant.RubyGems, base: rubyGemsIndex, parse: gemCoordinates, isDefault: true})
	return m
}

// frontsAt returns the fronts that a target has.
func (m *Map) frontsAt(target grant.Target) []front {
	var fronts []front
	for _, f := range m.fronts {
		if f.target == target {
			fronts = append(fronts, f)
		}
	}
	return fronts
}

// Default returns the registry that the image has for a door, if any.
func (m *Map) Default(door grant.Kind) (*url.URL, bool) {
	for _, f := range m.fronts {
		if f.door == door && f.isDefault {
			address, err := url.Parse(f.base)
			return address, err == nil
		}
	}
	return nil, false
}

// addIndex also adds the places where such a registry keeps its archives.
func (m *Map) addIndex(f front) {
	f.isIndex = true
	m.add(f, ".")
	switch {
	case f.door == grant.PyPI:
		m.add(front{door: f.door, base: f.base, parse: distribution}, "..")
		m.add(front{door: f.door, base: f.base, parse: sharedDistribution}, "/")
	case f.door == grant.NPM && !f.isDefault:
		m.add(front{door: f.door, base: f.base, parse: anyNPMArchive}, "/")
	}
}

// add takes a front at a path relative to its base. One with no base is left out.
func (m *Map) add(f front, relative string) {
	address, err := url.Parse(f.base)
	if err == nil {
		address = address.ResolveReference(&url.URL{Path: relative})
		f.target, err = grant.TargetOf(address)
	}
	if err == nil {
		f.base, f.path = address.String(), address.Path
		m.fronts = append(m.fronts, f)
	}
}

// DoorOver returns the door whose registry a path lies in, whether or not it names a package.
func (m *Map) DoorOver(target grant.Target, path string) (grant.Kind, bool) {
	for _, f := range m.frontsAt(target) {
		if f.isIndex && strings.HasPrefix(path, f.path) {
			return f.door, true
		}
	}
	return "", false
}

// DoorsAt returns the doors that have an address at a target.
func (m *Map) DoorsAt(target grant.Target) []grant.Kind {
	var doors []grant.Kind
	for _, f := range m.frontsAt(target) {
		if !slices.Contains(doors, f.door) {
			doors = append(doors, f.door)
		}
	}
	return doors
}

// Route is a request for a package, and how to answer it.
type Route struct {
	Coordinates
	Door grant.Kind
	// Base is the registry that the sandbox asked.
	Base string
	// Upstreams are URLs to try in order, until one has the package. Closed says why there is none.
	Upstreams []string
	Closed    string
	// Origin is a server that the registry would contact, and that nothing of the user's names. It needs a grant.
	Origin string
	// IsGuess means that the path lies above or below a known module's. Go tries each of those for an import.
	IsGuess bool
}

// Routes returns each way to read a decoded path at a target as a package's. One host may serve several doors.
func (m *Map) Routes(target grant.Target, path string) []Route {
	var routes []Route
	for _, f := range m.frontsAt(target) {
		rest, below := strings.CutPrefix(path, f.path)
		if !below || len(rest) > maxPath {
			continue
		}
		if found, valid := f.parse(rest); valid {
			routes = append(routes, m.route(f, found))
		}
	}
	return routes
}

func (m *Map) route(f front, found Coordinates) Route {
	route, source := Route{Coordinates: found, Door: f.door, Base: f.base}, m.sources[f.door]
	switch {
	case source.Closed != "":
		route.Closed = source.Closed
	case module.MatchPrefixPatterns(source.NoProxy, found.Name) && found.Name != "":
		route.Closed = "the user's GOPRIVATE or GONOPROXY keeps " + found.Name + " from every proxy"
	case module.MatchPrefixPatterns(source.NoSumDB, found.Name) && found.Name != "" && found.Part == Checksums:
		route.Closed = "the user's GOPRIVATE or GONOSUMDB keeps " + found.Name + " from the checksum database"
	default:
		for _, base := range m.behind(f, found.Name) {
			if found.Part == PyPIRelease {
				base = strings.TrimSuffix(base, "simple/") + "pypi/"
			}
			route.Upstreams = append(route.Upstreams, base+found.Path)
		}
		if found.Part == Checksums {
			route.Upstreams = append(route.Upstreams, "https://"+strings.TrimPrefix(found.Path, "sumdb/"))
		}
		if len(route.Upstreams) == 0 {
			route.Closed = "the repository's image names the registry for " + string(f.door) + ", and the user's settings name none"
		}
	}
	if f.door == grant.Go && found.Name != "" && route.Closed == "" {
		route.Origin, route.IsGuess = unknownOrigin(source.Modules, found.Name)
	}
	return route
}

func (m *Map) behind(f front, name string) []string {
	if !f.isDefault {
		return []string{f.base}
	}
	usual := m.defaults.Registries[f.door]
	var bases []string
	for _, mirror := range m.sources[f.door].Mirrors {
		if mirror.Aside {
			continue
		}
		if mirror.Scope == "" {
			bases = append(bases, cmp.Or(mirror.URL, usual))
		} else if strings.HasPrefix(name, mirror.Scope+"/") {
			return []string{mirror.URL} // The name of a private package goes nowhere else.
		}
	}
	if bases == nil {
		bases = []string{usual}
	}
	return slices.DeleteFunc(bases, func(base string) bool { return base == "" })
}
