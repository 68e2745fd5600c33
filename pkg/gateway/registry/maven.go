package registry

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

const (
	mavenWord     = `\w[\w.+-]*`
	mavenChecksum = `(?:\.(?:md5|sha1|sha256|sha512|asc))?`
	// centralID is the name by which Maven's settings know Maven Central.
	centralID = "central"
)

var (
	mavenIndex = pattern.Lazy(`^(?:(?:` + mavenWord + `/)+maven-metadata\.xml|archetype-catalog\.xml|\.meta/prefixes\.txt)` + mavenChecksum + `$`)
	mavenFile  = pattern.Lazy(`^((?:` + mavenWord + `/)+)(` + mavenWord + `)/(` + mavenWord + `)/` + mavenWord + `\.\w+$`)
	// mavenDescription is a file that holds no code.
	mavenDescription = pattern.Lazy(`\.(?:pom|module|md5|sha1|sha256|sha512|asc)$`)
	mavenVariable    = pattern.Lazy(`\$\{env\.(\w+)\}`)
	mavenEncrypted   = pattern.Lazy(`(?:^|[^\\])\{.+\}`)
	gradleArchive    = pattern.Lazy(`^gradle-(\d[\w.-]*)-(?:bin|all)\.zip(\.sha256)?$`)
)

func mavenCoordinates(path string) (Coordinates, bool) {
	if mavenIndex().MatchString(path) {
		return Coordinates{Path: path}, true
	}
	match := mavenFile().FindStringSubmatch(path)
	if match == nil {
		return Coordinates{}, false
	}
	group := strings.ReplaceAll(strings.TrimSuffix(match[1], "/"), "/", ".")
	found := Coordinates{Part: Archive, Name: group + ":" + match[2], Version: match[3], Path: path}
	if mavenDescription().MatchString(path) {
		found.Part = Index
	}
	return found, true
}

// gradleRelease reads the path at which gradlew downloads Gradle.
func gradleRelease(path string) (Coordinates, bool) {
	match := gradleArchive().FindStringSubmatch(path)
	if match == nil {
		return Coordinates{}, false
	}
	found := Coordinates{Name: "gradle", Version: match[1], Path: path}
	if match[2] == "" {
		found.Part = Archive
	}
	return found, true
}

// mavenRepository is a repository or a mirror.
type mavenRepository struct {
	ID       string `xml:"id"`
	URL      string `xml:"url"`
	MirrorOf string `xml:"mirrorOf"`
	Blocked  bool   `xml:"blocked"`
}

type mavenServer struct {
	ID       string   `xml:"id"`
	Username string   `xml:"username"`
	Password string   `xml:"password"`
	Headers  []string `xml:"configuration>httpHeaders>property>name"`
}

type mavenSettings struct {
	Mirrors  []mavenRepository `xml:"mirrors>mirror"`
	Servers  []mavenServer     `xml:"servers>server"`
	Profiles []struct {
		ID           string            `xml:"id"`
		ByDefault    bool              `xml:"activation>activeByDefault"`
		Repositories []mavenRepository `xml:"repositories>repository"`
		ForPlugins   []mavenRepository `xml:"pluginRepositories>pluginRepository"`
		Properties   struct {
			All []struct {
				XMLName xml.Name
				Value   string `xml:",chardata"`
			} `xml:",any"`
		} `xml:"properties"`
	} `xml:"profiles>profile"`
	Active []string `xml:"activeProfiles>activeProfile"`
}

// maven gives the repositories of the active profiles and then Maven Central, each by its mirror if it has one.
func (u User) maven() (source model.Registry, err error) {
	settings, err := readMavenSettings(filepath.Join(u.Home, ".m2", "settings.xml"))
	if err != nil {
		return source, err
	}
	var added []string
	var unusable error
	for _, repository := range settings.repositories() {
		repository = settings.mirrorOf(repository)
		address := u.expandMaven(repository.URL)
		if repository.Blocked || strings.HasPrefix(address, "file:") || slices.Contains(added, address) {
			continue
		}
		if repository == (mavenRepository{ID: centralID}) {
			source.Mirrors = append(source.Mirrors, model.Mirror{})
			continue
		}
		err := u.addMavenRepository(&source, settings, repository)
		if err == nil {
			added = append(added, address)
			continue
		}
		// Few projects need any one repository. But a mirror stands in for others,
		// and the names in a private one must not be asked of the public one.
		unusable = fmt.Errorf("settings.xml: %s: %w", repository.ID, err)
		if repository.MirrorOf != "" || settings.serverOf(repository).ID != "" {
			return source, unusable
		}
	}
	if len(source.Mirrors) > 0 {
		return source, nil
	}
	source.Closed = "the user's settings.xml leaves no repository to fetch from"
	return source, unusable
}

// addMavenRepository adds a repository with its login, or says why it cannot be used.
func (u User) addMavenRepository(source *model.Registry, settings mavenSettings, repository mavenRepository) error {
	const badLogin = "its login cannot be used: "
	server := settings.serverOf(repository)
	name, password := u.expandMaven(server.Username), u.expandMaven(server.Password)
	if name != "" && mavenEncrypted().MatchString(mavenVariable().ReplaceAllString(server.Password, "")) {
		return errors.New(badLogin + "the password is encrypted. Write it as ${env.NAME}")
	}
	if name == "" && len(server.Headers) > 0 && repository.MirrorOf == "" {
		return errors.New(badLogin + "it is in httpHeaders. Add a username and a password")
	}
	address := u.expandMaven(repository.URL)
	hasLogin := name != "" && !mavenVariable().MatchString(name+password)
	if strings.Contains(address, "${") {
		return errors.New("its address has a property, or a variable that is not set")
	}
	// A mirror may well serve downloads to anyone.
	if name != "" && !hasLogin && repository.MirrorOf == "" {
		return errors.New(badLogin + "it has a variable that is not set")
	}
	if err := addMirror(source, address, ""); err != nil {
		return err
	}
	if hasLogin {
		addLogin(source, source.Mirrors[len(source.Mirrors)-1].URL, basic(name, password))
	}
	return nil
}

// expandMaven leaves a variable that is not set as it is, as Maven does.
func (u User) expandMaven(text string) string {
	return mavenVariable().ReplaceAllStringFunc(strings.TrimSpace(text), func(variable string) string {
		return cmp.Or(u.getenv(mavenVariable().FindStringSubmatch(variable)[1]), variable)
	})
}

// readMavenSettings does not pass on the parser's error, which may quote a password.
func readMavenSettings(path string) (settings mavenSettings, err error) {
	text, err := readText(path)
	if err != nil || strings.TrimSpace(text) == "" {
		return settings, err
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text has been decoded, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	if decoder.Decode(&settings) != nil {
		line, _ := decoder.InputPos()
		return settings, fmt.Errorf("%s is not well formed at line %d", path, line)
	}
	return settings, nil
}

func (s mavenSettings) repositories() []mavenRepository {
	var all []mavenRepository
	var properties []string
	for _, profile := range s.Profiles {
		isProfile := func(id string) bool { return strings.TrimSpace(id) == strings.TrimSpace(profile.ID) }
		if profile.ByDefault || slices.ContainsFunc(s.Active, isProfile) {
			all = slices.Concat(all, profile.Repositories, profile.ForPlugins)
			for _, property := range profile.Properties.All {
				// A later profile wins, and a replacer goes by the first pair that matches.
				properties = slices.Insert(properties, 0, "${"+property.XMLName.Local+"}", strings.TrimSpace(property.Value))
			}
		}
	}
	// A property may name others, and even itself.
	const maxDepth, maxURL = 5, 2048
	expander := strings.NewReplacer(properties...)
	for i := range all {
		for depth := 0; depth < maxDepth && len(all[i].URL) < maxURL; depth++ {
			all[i].URL = expander.Replace(all[i].URL)
		}
	}
	if !slices.ContainsFunc(all, func(r mavenRepository) bool { return strings.TrimSpace(r.ID) == centralID }) {
		all = append(all, mavenRepository{ID: centralID})
	}
	return all
}

// serverOf returns a repository's login. It is zero for a public one.
func (s mavenSettings) serverOf(repository mavenRepository) mavenServer {
	for _, server := range s.Servers {
		if strings.TrimSpace(server.ID) == strings.TrimSpace(repository.ID) && (server.Username != "" || len(server.Headers) > 0) {
			return server
		}
	}
	return mavenServer{}
}

// mirrorOf follows Maven: a mirror for just that repository wins, and then the first whose list covers it.
func (s mavenSettings) mirrorOf(repository mavenRepository) mavenRepository {
	id := strings.TrimSpace(repository.ID)
	var covering mavenRepository
	for _, mirror := range s.Mirrors {
		list := strings.Fields(strings.ReplaceAll(mirror.MirrorOf, ",", " "))
		if slices.Equal(list, []string{id}) {
			return mirror
		}
		covers := slices.ContainsFunc(list, func(word string) bool { return word == id || word == "*" || word == "external:*" })
		if covers && !slices.Contains(list, "!"+id) {
			covering = cmp.Or(covering, mirror)
		}
	}
	return cmp.Or(covering, repository)
}
