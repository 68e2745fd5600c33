package toolchain

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

var gradleFiles = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}

var (
	xmlComment    = pattern.Lazy(`(?s)<!--.*?-->|<profiles>.*</profiles>`)
	mavenTarget   = pattern.Lazy(`<(?:(?:maven\.compiler\.)?(?:release|testRelease|source|target)|java\.version)>\s*((?:1\.)?\d\d?|\$\{[\w.-]*(?i:java|jdk|jvm|release|source|target)[\w.-]*\})\s*<`)
	javaRelease   = pattern.Lazy(`^(?:1\.)?(\d\d?)$`)
	daemonJDK     = pattern.Lazy(`(?m)^\s*toolchainVersion\s*[=:]\s*(\d+)`)
	gradleComment = pattern.Lazy(`(?m)^\s*//.*|(?s:^\s*/\*.*?\*/)`)
	gradleJDK     = pattern.Lazy(`(?:JavaLanguageVersion\.of|jvmToolchain)\s*\(\s*["']?(\d\d?)\b`)
	gradleJDKName = pattern.Lazy(`(?:JavaLanguageVersion\.of|jvmToolchain)\s*\(\s*["']?([A-Za-z$][^\n)]{0,80})`)
	gradleValue   = pattern.Lazy(`(?im)([\w.-]*(?:java|jdk|jvm)[\w.-]*)[ \t]*[=:][ \t]*["']?(\d\d?)["']?[ \t]*(?:$|#|//)`)
	gradleTarget  = pattern.Lazy(`(?:(?:source|target)Compatibility|options\.release(?:\.set)?)[\s=(]+["']?(?:JavaVersion\.VERSION_)?(?:1[._])?(\d\d?)\b`)
	wrapperURL    = pattern.Lazy(`(?m)^\s*distributionUrl\s*[=:].*(?:gradle|maven)-(\d[\d.]*)`)
)

func (s *scan) java() {
	for _, folder := range s.few(s.folders("pom.xml")) {
		s.want(model.Maven, folder, "pom.xml")
		s.mavenJava(folder)
	}
	projects := s.projects(s.folders(append([]string{"pom.xml"}, gradleFiles...)...), func(folder string) []string {
		if s.has(folder, "pom.xml") && !strings.Contains(s.text(path.Join(folder, "pom.xml")), "<modules") {
			return nil
		}
		return allBelow(folder)
	})
	for _, folder := range projects {
		// Where a project has both builds, Gradle's is often the less cared for.
		if s.has(folder, "pom.xml") {
			s.maven(folder)
		} else {
			s.gradle(folder)
		}
	}
}

// mavenJava bounds Java by the compiler's release. That may be a property, of this POM or of one above it.
func (s *scan) mavenJava(folder string) {
	var poms []string
	for _, above := range upFrom(folder) {
		poms = append(poms, xmlComment().ReplaceAllString(s.text(path.Join(above, "pom.xml")), ""))
	}
	const maxSteps = 10
	var unknown string
	var releases []int
	for _, match := range mavenTarget().FindAllStringSubmatch(poms[0], maxSteps) {
		value := match[1]
		if strings.HasSuffix(strings.ToLower(value), "directory}") {
			continue
		}
		for step := 0; step < maxSteps && strings.HasPrefix(value, "${"); step++ {
			unknown = value
			for _, pom := range slices.Backward(poms) {
				if _, rest, found := strings.Cut(pom, "<"+strings.Trim(unknown, "${}")+">"); found {
					value, _, _ = strings.Cut(rest, "<")
				}
			}
			value = strings.TrimSpace(value)
		}
		if release, err := strconv.Atoi(submatch(javaRelease(), value)); err == nil {
			releases = append(releases, release)
		}
	}
	if len(releases) > 0 {
		highest, lowest := jdksFor(strconv.Itoa(slices.Max(releases))), jdksFor(strconv.Itoa(slices.Min(releases)))
		s.bound(model.Java, folder, "pom.xml", highest)
		// An old release rules out new JDKs, unless a newer setting has plainly replaced it.
		if lowest != highest && parseRange(lowest, false).allows(version{slices.Max(releases)}) {
			s.bound(model.Java, folder, "pom.xml", lowest)
		}
		return
	}
	if strings.HasPrefix(unknown, "${") && holds(folder, s.start) {
		s.needs = append(s.needs, need{tool: model.Java, folder: folder, file: path.Join(folder, "pom.xml"), text: unknown})
	}
}

// jdksFor returns the range of JDKs that compile for a version of Java.
func jdksFor(target string) string {
	switch target {
	case "":
		return ""
	case "5":
		return "8"
	case "6":
		return "<=11"
	case "7":
		return "<=17"
	}
	return ">=" + target
}

// wrapped records the version in a wrapper's properties, and returns it.
// A wrapper that runs downloads its own tool, so Java must fit that, and the sandbox's tool may be any.
func (s *scan) wrapped(tool, folder, properties string, runs bool) string {
	file := path.Join(folder, properties)
	release := submatch(wrapperURL(), s.text(file))
	installable := slices.ContainsFunc(strings.Fields(model.ToolNamed(tool).Default+" "+otherReleases[tool]),
		func(other string) bool { return agree(tool, other, release) })
	switch {
	case release == "":
		return ""
	case !runs && installable:
		s.pin(tool, folder, properties, release)
		return release
	case !runs:
		s.needs = append(s.needs, need{tool: tool, folder: folder, file: file, text: release})
		return ""
	}
	if text := languageFor(tool, release); text != "" {
		s.needs = append(s.needs, need{tool: model.Java, folder: folder, file: tool + " " + release, text: text, within: parseRange(text, false)})
	}
	if installable {
		s.needs = append(s.needs, need{tool: tool, folder: folder, file: file, pin: releaseIn(tool, release), preferred: true})
	}
	return release
}

// buildOr falls back on a command that only downloads, so that a commit which does not compile has its dependencies too.
func buildOr(build, download string) string {
	return "{ " + build + " || { " + download + ` && echo "forge: going on, though the project does not build"; }; }`
}

// maven runs the tests' phase with a filter that no test passes, because only that makes Surefire fetch its provider.
// It cleans up so that no class outlives its source.
func (s *scan) maven(folder string) {
	mvn := "mvn"
	const properties = ".mvn/wrapper/maven-wrapper.properties"
	runs := s.has(folder, "mvnw") && s.has(folder, properties)
	if runs {
		mvn = "bash ./mvnw"
	}
	s.wrapped(model.Maven, folder, properties, runs)
	const noTest = ` -Dtest='*Test*#none' -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false`
	// With no class of the project's to look at, Surefire needs those of a test framework. Some fail as tests.
	const despiteErrors = ` -Dmaven.compiler.failOnError=false -Dmaven.test.failure.ignore` +
		` -DdependenciesToScan='org.junit.jupiter:*,junit:junit,org.testng:testng'`
	s.install(model.Maven, folder, "fetch() { "+mvn+" -B test"+noTest+` "$@"; } && `+buildOr("fetch", "fetch"+despiteErrors)+" && "+mvn+" -B clean")
}

func (s *scan) gradle(folder string) {
	s.want(model.Gradle, folder, "")
	runs := s.has(folder, "gradlew") && s.has(folder, "gradle/wrapper/gradle-wrapper.jar")
	release := s.wrapped(model.Gradle, folder, "gradle/wrapper/gradle-wrapper.properties", runs)
	const daemon = "gradle/gradle-daemon-jvm.properties"
	s.bound(model.Java, folder, daemon, submatch(daemonJDK(), s.text(path.Join(folder, daemon))))
	named := false
	for _, name := range gradleFiles {
		for _, inner := range s.few(s.folders(name)) {
			if holds(folder, inner) {
				named = s.gradleJava(folder, inner, name) || named
			}
		}
	}
	first := len(s.needs)
	for _, file := range s.conventions[:min(len(s.conventions), maxFolders)] {
		if holds(folder, file) && !named {
			s.gradleJava(folder, folder, strings.TrimPrefix(file, folder+"/"))
		}
	}
	// One that names an older Java than another is likely for tests on that.
	slices.SortStableFunc(s.needs[first:], func(a, b need) int { return slices.Compare(parseVersion(b.text), parseVersion(a.text)) })
	gradle := "gradle --no-daemon"
	if runs {
		gradle = "bash ./gradlew --no-daemon"
	}
	command := gradle + " test --test-dry-run"
	if release != "" && parseVersion(release).compare(version{8, 3}) < 0 {
		// These have no dry run. The filter fails the task, but only once its class path is fetched.
		command = gradle + " testClasses && { " + gradle + " --continue test --tests none || true; }"
	}
	// To write checksums, Gradle downloads all that it can resolve.
	download := gradle + " --write-verification-metadata sha256 --dry-run help && rm gradle/verification-metadata.dryrun.xml"
	s.install(model.Gradle, folder, buildOr(command, download))
}

// isConvention reports whether a file is a script that Gradle applies to a build's projects.
func isConvention(file string) bool {
	return (strings.HasSuffix(file, ".gradle") || strings.HasSuffix(file, ".gradle.kts")) && strings.Contains(file, "/src/main/") &&
		(strings.Contains("/"+file, "/buildSrc/") || strings.Contains("/"+file, "/build-logic/"))
}

// gradleJava bounds Java by one script of the build in top. A toolchain's version may be a variable, a property or in the catalog.
func (s *scan) gradleJava(top, folder, name string) (hasToolchain bool) {
	script := gradleComment().ReplaceAllString(s.text(path.Join(folder, name)), "")
	asked := cmp.Or(submatch(gradleJDK(), script), submatch(gradleJDKName(), script))
	release, longest := submatch(javaRelease(), asked), 0
	if asked != "" && release == "" {
		// The catalog's java-version is java.version in a script.
		plain := strings.NewReplacer("-", "", "_", "", ".", "").Replace
		values := strings.Join([]string{script, s.text(path.Join(top, "gradle.properties")), s.text(path.Join(top, "gradle/libs.versions.toml"))}, "\n")
		for _, match := range gradleValue().FindAllStringSubmatch(values, -1) {
			if key := plain(strings.TrimPrefix(match[1], "ext.")); len(key) > longest && strings.Contains(plain(asked), key) {
				release, longest = match[2], len(key)
			}
		}
	}
	s.bound(model.Java, folder, name, release)
	s.bound(model.Java, folder, name, jdksFor(submatch(gradleTarget(), script)))
	if asked != "" && release == "" && holds(top, s.start) {
		s.needs = append(s.needs, need{tool: model.Java, folder: folder, file: path.Join(folder, name), text: asked})
	}
	return release != ""
}
