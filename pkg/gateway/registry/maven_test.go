package registry

import (
	"strings"
	"testing"

	"forge/pkg/model/grant"
)

func TestAMavenRepositoryThatCannotBeUsedIsSkippedButSuchAMirrorOrLoginClosesTheDoor(t *testing.T) {
	const usable = "<repository><id>b</id><url>https://b.test/${env.SET}</url></repository>"
	inProfile := func(repositories string) string {
		return "<profiles><profile><activation><activeByDefault>true</activeByDefault></activation><repositories>" +
			repositories + "</repositories></profile></profiles>"
	}
	check := func(settings, want string) {
		t.Helper()
		sources, err := read(t, map[string]string{".m2/settings.xml": "<settings>" + settings + "</settings>"}, "SET=m2")
		source := sources[grant.Maven]
		if got := mirrorsOf(source) + source.Closed; err != nil || !strings.Contains(got, want) {
			t.Errorf("%s gave %s, %v", settings, got, err)
		}
	}
	for _, address := range []string{"${repo}", "https://a.test/${repo}", "https://a.test/${env.UNSET}", "s3://bucket/m2", ""} {
		url := "<url>" + address + "</url>"
		check(inProfile("<repository><id>a</id>"+url+"</repository>"+usable), "[{https://b.test/m2/ } { }]")
		check("<mirrors><mirror><id>a</id><mirrorOf>central</mirrorOf>"+url+"</mirror></mirrors>"+inProfile(usable), "cannot be read")
		check("<servers><server><id>a</id><username>ann</username></server></servers>"+
			inProfile("<repository><id>a</id>"+url+"</repository>"+usable), "cannot be read")
	}
	for _, password := range []string{"{encrypted}", "${env.UNSET}"} {
		check("<servers><server><id>a</id><username>ann</username><password>"+password+"</password></server></servers>"+
			inProfile("<repository><id>a</id><url>https://a.test</url></repository>"+usable), "its login cannot be used")
	}
	check("<servers><server><id>b</id><configuration><httpHeaders><property><name>Private-Token</name></property></httpHeaders>"+
		"</configuration></server></servers>"+inProfile(usable), "it is in httpHeaders")
	check(strings.Replace(inProfile("<repository><id>a</id><url>${ours}/r</url></repository>"), "<repositories>",
		"<properties><host>a.test</host><ours> https://${host}/${env.SET} </ours></properties><repositories>", 1), "[{https://a.test/m2/r/ } { }]")
	// The public repository does not stand in for the user's own.
	check(inProfile("<repository><id>central</id><url>s3://bucket</url></repository>"), "cannot be read")
}
