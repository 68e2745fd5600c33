package toolchain

import (
	"path"
	"strings"

	"forge/pkg/model"
	"forge/pkg/text/pattern"
)

var gradleFiles = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}

var (
	xmlComment    = pattern.Lazy(`(?s)<!--.*?-->|<profiles>.*</profiles>`)
	mavenTarget   = pattern.Lazy(`<(?:(?:maven\.compiler\.)?(?:release|source|target)|java\.version)>\s*(?:1\.)?(\d\d?)\s*<`)
	gradleComment = pattern.Lazy(`(?m)^\s*//.*|(?s:^\s*/\*.*?\*/)`)
	gradleJDK     = pattern.Lazy(`(?:JavaLanguageVersion\.of|jvmToolchain)\s*\(\s*["']?(\d\d?)\b`)
	gradleTarget  = pattern.Lazy(`(?:source|target)Compatibility[\s=(]+["']?(?:JavaVersion\.VERSION_)?(?:1[._])?(\d\d?)\b`)
	wrapperURL    = pattern.Lazy(`(?m)^\s*distributionUrl\s*[=:].*(?:gradle|maven)-(\d[\d.]*)`)
)

func (s *scan) java() {
	for _, folder := range s.few(s.folders("pom.xml")) {
		s.want(model.Maven, folder, "pom.xml")
		manifest := xmlComment().ReplaceAllString(s.text(path.Join(folder, "pom.xml")), "")
		s.bound(model.Java, folder, "pom.xml", jdksFor(submatch(mavenTarget(), manifest)))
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

// wrapped pins a tool to the version that its wrapper would download, and returns that.
func (s *scan) wrapped(tool, folder, properties string) string {
	release := submatch(wrapperURL(), s.text(path.Join(folder, properties)))
	s.pin(tool, folder, properties, release)
	return release
}

// maven runs the tests' phase with a filter that no test passes, because only that makes Surefire fetch its provider.
// It cleans up so that no class outlives its source.
func (s *scan) maven(folder string) {
	mvn := "mvn"
	if s.wrapped(model.Maven, folder, ".mvn/wrapper/maven-wrapper.properties") != "" && s.has(folder, "mvnw") {
		mvn = "bash ./mvnw"
	}
	const noTest = ` -Dtest='*Test*#none' -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false`
	s.install(model.Maven, folder, mvn+" -B test"+noTest+" && "+mvn+" -B clean")
}

func (s *scan) gradle(folder string) {
	s.want(model.Gradle, folder, "")
	for _, name := range gradleFiles {
		for _, inner := range s.few(s.folders(name)) {
			if holds(folder, inner) {
				script := gradleComment().ReplaceAllString(s.text(path.Join(inner, name)), "")
				s.bound(model.Java, inner, name, submatch(gradleJDK(), script))
				s.bound(model.Java, inner, name, jdksFor(submatch(gradleTarget(), script)))
			}
		}
	}
	gradle := "gradle --no-daemon"
	if s.has(folder, "gradlew") && s.has(folder, "gradle/wrapper/gradle-wrapper.jar") {
		gradle = "bash ./gradlew --no-daemon"
	}
	command := gradle + " test --test-dry-run"
	release := s.wrapped(model.Gradle, folder, "gradle/wrapper/gradle-wrapper.properties")
	if release != "" && parseVersion(release).compare(version{8, 3}) < 0 {
		// These have no dry run. The filter fails the task, but only once its class path is fetched.
		command = gradle + " testClasses && { " + gradle + " --continue test --tests none || true; }"
	}
	s.install(model.Gradle, folder, command)
}
