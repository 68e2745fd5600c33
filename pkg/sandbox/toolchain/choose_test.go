package toolchain

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// withDefaults spells out "node*" as the default Node.
func withDefaults(text string) string {
	for _, tool := range slices.Backward(model.Tools()) {
		text = strings.ReplaceAll(text, tool.Name+"*", tool.Name+" "+tool.Default+" (default)")
	}
	return text
}

func wrapperFor(release string) string {
	return "# distributionUrl=gradle-1.0-bin.zip\ndistributionUrl=https\\://tools.example/gradle-" + release + "-bin.zip\n"
}

const gradleWrapper = "gradle/wrapper/gradle-wrapper.properties"

func withGradlew(release string, content files) files {
	maps.Copy(content, files{"build.gradle": "", "gradlew": "", "gradle/wrapper/gradle-wrapper.jar": "", gradleWrapper: wrapperFor(release)})
	return content
}

func withMvnw(release string) files {
	return files{"pom.xml": "", "mvnw": "", ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=https://m.example/apache-maven-" + release + "-bin.zip"}
}

var choices = []struct {
	want  string
	files files
}{
	{"", files{"README.md": "", "docs/requirements.txt": "", ".github/package.json": "", "a/testdata/b/go.mod": "", "Makefile": "", "examples/a.c": ""}},
	{"node*, go*", files{"a/b/c/d/e/go.mod": "go 1.12\n", "packages/web/package.json": "{}"}},

	{"python*, go*\na/.python-version asks for python 3.9, but the sandbox gets python*. `--toolchain go,python@VERSION` chooses another", files{
		"setup.py": "", "a/requirements.txt": "", "a/.python-version": "3.9", "b/setup.py": "python_requires='>=3.14'", "go.mod": "", "a/go.mod": "go 1.99",
	}},
	{"python 3.14 (a/setup.py), uv*", files{"pyproject.toml": "[tool.uv.workspace]\nmembers = ['a']", "a/setup.py": "python_requires='>=3.14'"}},
	{"node 20 (package.json), pnpm 11.3.0 (a/package.json)", files{
		"package.json": `{"engines": {"node": "20"}}`, "package-lock.json": "", "a/package.json": `{"packageManager": "pnpm@11.3.0"}`, "a/pnpm-lock.yaml": "",
	}},

	{"node*, pnpm 11.3.0 (package.json)", files{"package.json": `{"packageManager": "pnpm@11.3.0+sha512.2c", "engines": {"node": ">=12"}}`, "package-lock.json": ""}},
	{"node 22 (.nvmrc)", files{".nvmrc": "# ours\n22 # why\n", "package.json": `{"engines": {"node": ">=22.13"}}`}},
	{"node 22.11.0 (.nvmrc)", files{".nvmrc": "v22.11.0\n"}},
	{"node 22.11.0 (.node-version)", files{".nvmrc": "22", ".node-version": "22.11.0"}},
	{"node 22 (.nvmrc)", files{".nvmrc": "lts/Jod\n"}},
	{"node*", files{".nvmrc": "lts/*\n"}},
	{"node*\ncannot read all of .nvmrc, so a version in it may be missed: it is not a plain file", files{".nvmrc": "-> /dev/zero"}},
	{"node 20 (.config/mise.toml), python 3.10 (.config/mise.toml)", files{".config/mise.toml": "[tools]\nnode = 20\npython = 3.10 # why\n"}},
	{"java 17 (.sdkmanrc)", files{".sdkmanrc": "java=22.3.r17-grl"}},
	{"java*, maven*", files{"demo/pom.xml": ""}},
	{"rust*", files{"Cargo.toml": "", "demo/pom.xml": ""}},
	{"python 3.12 (setup.cfg)\npip cannot install setup.cfg with no pyproject.toml or setup.py beside it", files{"setup.cfg": "[options]\npython_requires = <3.13"}},
	{"java 25 (a/pom.xml), maven*", files{
		"pom.xml": "<jdk.version>${ours}</jdk.version><ours> 25 </ours>", "a/pom.xml": "<maven.compiler.release>${jdk.version}</maven.compiler.release>",
	}},
	{"java*, maven*\npom.xml asks for java ${jdk}, but the sandbox gets java*. `--toolchain java@VERSION` chooses another", files{"pom.xml": "<release>${jdk}</release>"}},
	{"java 25 (gradle/gradle-daemon-jvm.properties), gradle*", files{"build.gradle": "", "gradle/gradle-daemon-jvm.properties": "toolchainVersion=25"}},
	{"node*, pnpm 11 (package.json)\npackage.json asks for pnpm 11.0.0-rc.2, but the sandbox gets pnpm 11 (package.json). `--toolchain node,pnpm@VERSION` chooses another",
		files{"package.json": `{"packageManager": "pnpm@11.0.0-rc.2"}`}},
	{"node*", files{"package.json": `{"engines": ["node >=0.4"]}`}},
	{"node 20 (package.json)", files{"package.json": `{"engines": {"node": "<21"}}`}},
	{"node 22 (package.json)", files{"package.json": `{"engines": {"node": "^20.19 || ^22.12"}}`}},
	{"node 22.11 (package.json)", files{"package.json": `{"engines": {"node": "~22.11.0"}}`}},
	{"node 26 (package.json)", files{"package.json": `{"devEngines": {"runtime": [{"name": "node", "version": ">=25"}]}}`}},
	{"node 20.1.0 (package.json), npm 9.8.1 (package.json)", files{"package.json": `{"volta": {"node": "20.1.0", "npm": "9.8.1"}}`}},
	{"node*, pnpm 11 (package.json)", files{"package.json": `{"devEngines": {"packageManager": {"name": "pnpm", "version": "^11.1"}}}`}},
	{"node*, pnpm 8 (pnpm-lock.yaml)", files{"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'\n"}},
	{"node 16 (.nvmrc), pnpm 8 (for that node)", files{".nvmrc": "16", "package.json": "{}", "pnpm-workspace.yaml": ""}},
	{"node*, yarn*", files{"package.json": "{}", "yarn.lock": "# yarn lockfile v1\n"}},
	{"node*, yarn 4 (yarn.lock)", files{"package.json": "{}", "yarn.lock": "# x\n\n__metadata:\n  version: 8\n"}},
	{"node*, bun*", files{"package.json": "{}", "bun.lock": ""}},

	{"python*, uv*", files{"pyproject.toml": "[project]\nrequires-python = '>=3.10'\n", "uv.lock": ""}},
	{"python 3.11 (pyproject.toml)", files{"pyproject.toml": "[project]\nrequires-python = '>=3.8, <=3.12'\n"}},
	{"python 3.14 (pyproject.toml)", files{"pyproject.toml": "[project]\nrequires-python = '>=3.14'\n"}},
	{"python 3.10 (pyproject.toml), poetry*", files{"pyproject.toml": "[tool.poetry.dependencies]\npython = '~3.10'\n"}},
	{"python 3.12 (setup.py)", files{"setup.py": "setup(\n  python_requires='>=3.6,!=3.13.*,<3.14',\n)"}},
	{"python 3.9 (Pipfile)", files{"Pipfile": "[requires]\npython_version = \"3.9\"\n"}},
	{"python 3.12.4 (.python-version)", files{".python-version": "cpython@3.12.4\n3.11\n"}},
	{"python*", files{"requirements/dev.txt": ""}},

	{"go 1.90.0 (go.mod)", files{"go.mod": "module m\ngo 1.90\n"}},
	{"go 1.90.2 (go.mod)", files{"go.mod": "go 1.90.1 // why\n\ntoolchain go1.90.2\n"}},
	{"go 1.91rc1 (tool/go.mod)", files{"go.work": "go 1.90.1", "tool/go.mod": "go 1.91rc1"}},
	{"go*", files{"go.mod": "// go 1.99.0\ngo 1.99.0;id\ntoolchain go1.99.0-evil\nrequire go 1.99.0\n"}},

	{"rust*", files{"Cargo.toml": "[package]\nrust-version = \"1.70\"\n", "rust-toolchain": "stable\n"}},
	{"rust 1.200 (Cargo.toml)", files{"Cargo.toml": "[workspace.package]\nrust-version = \"1.200\"\n"}},
	{"rust 1.85.1 (rust-toolchain.toml)", files{"rust-toolchain.toml": "[toolchain]\nchannel = \"1.85.1\"\n"}},

	{"java*, maven*", files{"pom.xml": "<!-- <release>25</release> -->\n<source>1.8</source>", "build.gradle": "", gradleWrapper: wrapperFor("6.3")}},
	{"java 17 (pom.xml), maven*", files{"pom.xml": "<maven.compiler.source>1.7</maven.compiler.source>"}},
	{"java 25 (pom.xml), maven 3.9.6 (.mvn/wrapper/maven-wrapper.properties)", files{
		"pom.xml": "<java.version>25</java.version>", ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=https://m.example/apache-maven/3.9.6/apache-maven-3.9.6-bin.zip\n",
	}},
	{"java 17 (gradle 7.6), gradle 7.6 (" + gradleWrapper + ")", files{"build.gradle": "sourceCompatibility = '1.8'\n", gradleWrapper: wrapperFor("7.6")}},
	{"java 11 (app/build.gradle.kts), gradle 8 (for that java)", files{
		"settings.gradle.kts": "", "app/build.gradle.kts": "// jvmToolchain(17)\nlanguageVersion = JavaLanguageVersion.of(11)\n",
	}},
	{"java 17 (buildSrc/src/main/kotlin/ours.gradle.kts), gradle*", files{"settings.gradle.kts": "", "buildSrc/src/main/kotlin/ours.gradle.kts": "JavaLanguageVersion.of(17)"}},
	{"java 17 (build.gradle), gradle*", files{"build.gradle": "JavaLanguageVersion.of(javaVersion)", "gradle.properties": "java=11\njavaVersion=17\n"}},
	{"java 25 (build.gradle.kts), gradle*", files{
		"build.gradle.kts": "jvmToolchain(libs.versions.jvm.tools.get().toInt())", "gradle/libs.versions.toml": "[versions]\njvm-tools = \"25\" # ours\n",
	}},
	{"java*, gradle*\nbuild.gradle asks for java ours, but the sandbox gets java*. `--toolchain java@VERSION` chooses another", files{"build.gradle": "jvmToolchain(ours)"}},
	{"java 17 (build.gradle), gradle*", files{"build.gradle": "JavaLanguageVersion.of(testJdk)\njvmToolchain(JavaLanguageVersion.of(17).asInt())"}},
	{"java*, gradle*", files{"settings.gradle": "", "app/build.gradle": "jvmToolchain(21)", "buildSrc/src/main/groovy/a.gradle": "jvmToolchain(8)"}},
	{"java 17 (buildSrc/src/main/b.gradle), gradle*\nbuildSrc/src/main/a.gradle asks for java 8, but the sandbox gets java 17 (buildSrc/src/main/b.gradle). " +
		"`--toolchain java@VERSION` chooses another",
		files{"build.gradle": "", "buildSrc/src/main/a.gradle": "jvmToolchain(8)", "buildSrc/src/main/b.gradle": "jvmToolchain(17)"}},
	{"node*, npm 11 (package.json)", files{"package.json": `{"devEngines": {"packageManager": {"name": "npm", "version": ">=10.9.0"}}}`}},
	{"java 25 (build.gradle), gradle*", files{"build.gradle": "options.release = 25"}},
	{"java 24 (build.gradle), gradle 8.14.3 (" + gradleWrapper + ")", func() files {
		project := withGradlew("8.14.3", files{})
		project["build.gradle"] = "JavaLanguageVersion.of(24)"
		return project
	}()},
	{"java*, gradle*\n" + gradleWrapper + " asks for gradle 4.10.2, but the sandbox gets gradle*. `--toolchain java,gradle@VERSION` chooses another",
		files{"build.gradle": "", gradleWrapper: wrapperFor("4.10.2")}},
	{"java 25 (pom.xml), maven*", files{"pom.xml": "<java.version>17</java.version><maven.compiler.testRelease>25</maven.compiler.testRelease>"}},
	{"java*, maven*", files{"pom.xml": "<maven.compiler.source>1.7</maven.compiler.source><release>21</release>"}},
	{"java 17 (pom.xml), maven*", files{"pom.xml": "<source>1.7</source><release>11</release>"}},
	{"java*, maven*", files{"pom.xml": "<source>${project.build.sourceDirectory}</source>"}},
	{"node*, yarn 4.5.0 (package.json)", files{".tool-versions": "yarn 1.22.22", "package.json": `{"packageManager": "yarn@4.5.0"}`}},
	{"node*, yarn 1.22.19 (.tool-versions)", files{".tool-versions": "yarn 1.22.19", "package.json": "{}", "yarn.lock": ""}},
	{"node*, npm 10 (package.json)", files{"package.json": `{"devEngines": {"packageManager": {"name": "npm", "version": "^10"}}}`}},
	{"node*", files{"package.json": `{"engines": {"npm": "6"}, "devEngines": {"packageManager": {"name": "npm", "version": ">=9"}}}`}},
	{"node 22 (.nvmrc)", files{".nvmrc": "22", "mise.toml": "[tools]\n'npm:@types/node' = '20'\n"}},
	{"java 8 (gradle 4.10.3), gradle 8 (for that java)", withGradlew("4.10.3", files{})},
	{"java*, gradle 8.14 (" + gradleWrapper + ")", withGradlew("8.14", files{})},
	{"java 17 (gradle 7.6), gradle 8.5 (.sdkmanrc)", withGradlew("7.6", files{".sdkmanrc": "gradle=8.5"})},
	{"java*, maven*", withMvnw("4.0.0-rc-4")},
	{"java 8 (.java-version)", files{".java-version": "1.8\n"}},
	{"java 17 (.sdkmanrc), maven 3.8.8 (.sdkmanrc)", files{".sdkmanrc": "# java=11\njava=17.0.9-tem\nmaven = 3.8.8\n"}},

	{"ruby 3.3.6 (.ruby-version)", files{".ruby-version": "ruby-3.3.6\n", "Gemfile": "ruby file: '.ruby-version'\n"}},
	{"ruby 3.2 (Gemfile)", files{"Gemfile": "ruby '>= 3.1', \"< 3.3\"\n"}},
	{"ruby 3.1 (Gemfile.lock)", files{"Gemfile": "", "Gemfile.lock": "RUBY VERSION\n   ruby 3.1.4p223\n"}},

	{"c (CMakeLists.txt), cmake*", files{"Makefile": "", "CMakeLists.txt": "cmake_minimum_required(VERSION 3.0)\n"}},
	{"c (CMakeLists.txt), cmake 4 (CMakeLists.txt)", files{"CMakeLists.txt": "CMAKE_MINIMUM_REQUIRED (VERSION 4.1...4.2)\n"}},
	{"c (meson.build), meson*", files{"meson.build": "project('a', 'c', meson_version: '>=0.60')\n"}},
	{"c (Makefile)", files{"Makefile": "", "src/a.cpp": ""}},

	{"node 20.11.1 (.tool-versions), go 1.24.1 (.tool-versions), java 21 (.tool-versions)", files{
		".tool-versions": "nodejs 20.11.1 18.0.0\n\ngolang\t1.24.1 # why\njava temurin-21.0.2+13.0.LTS\nterraform 1.0\n",
	}},
	{"node 22 (mise.toml), pnpm 9 (mise.toml), python 3.11 (mise.toml), ruby*", files{
		"mise.toml": "[tools]\nnode = { version = '22' }\n'npm:pnpm' = '9'\npython = ['3.11', '3.10']\nruby = 'latest'\n",
	}},

	{"rust*\nrust-toolchain asks for rust nightly-2025-01-01, but the sandbox gets rust*. `--toolchain rust@VERSION` chooses another",
		files{"rust-toolchain": "nightly-2025-01-01\n"}},
	{"python*\n.python-version asks for python pypy3.10, but the sandbox gets python*. `--toolchain python@VERSION` chooses another",
		files{".python-version": "pypy3.10\n"}},
	{"node 20 (.nvmrc), pnpm 11.3.0 (package.json)\npnpm 11.3.0 asks for node >=22.13, but the sandbox gets node 20 (.nvmrc). `--toolchain node@VERSION` chooses another",
		files{".nvmrc": "20", "package.json": `{"packageManager": "pnpm@11.3.0"}`}},
	{"node*\ncannot read all of package.json, so a version in it may be missed: unexpected end of JSON input", files{"package.json": "{"}},
	{"\ncannot read all of mise.toml, so a version in it may be missed: toml: expected character ]", files{"mise.toml": "[tools}"}},
	{"error: .nvmrc asks for node 20, but .tool-versions asks for node 22.1.0", files{".nvmrc": "20", ".tool-versions": "nodejs 22.1.0"}},
}

func TestTheToolsThatFilesAskFor(t *testing.T) {
	for _, c := range choices {
		asOnWindows := maps.Clone(c.files)
		for name, content := range asOnWindows {
			if !strings.HasPrefix(content, "-> ") {
				asOnWindows[name] = "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
			}
		}
		for _, content := range []files{c.files, asOnWindows} {
			if got := told(committed(t, ".", content)); got != withDefaults(c.want) {
				t.Errorf("%q:\n got %s\nwant %s", content, got, withDefaults(c.want))
			}
		}
	}
}

func TestTheFolderWhereTheUserIsDecidesAndThenTheTop(t *testing.T) {
	monorepo := files{"web/.nvmrc": "20", "api/.nvmrc": "22", "examples/py/.python-version": "3.11"}
	for start, want := range map[string]string{
		"web/src":     "node 20 (web/.nvmrc)",
		"examples/py": "node 22 (api/.nvmrc), python 3.11 (examples/py/.python-version)\nweb/.nvmrc asks for node 20, but",
		".":           "node 22 (api/.nvmrc)\nweb/.nvmrc asks for node 20, but",
	} {
		if got, _, _ := strings.Cut(told(committed(t, start, monorepo)), " the sandbox"); got != want {
			t.Errorf("in %s: %s", start, got)
		}
	}
	monorepo[".nvmrc"] = "18"
	for start, want := range map[string]string{".": "node 18 (.nvmrc)", "lib": "node 18 (.nvmrc)", "api": "node 22 (api/.nvmrc)"} {
		if got := told(committed(t, start, monorepo)); got != want {
			t.Errorf("in %s, with a version at the top: %s", start, got)
		}
	}
}

func TestTheUsersListOverrides(t *testing.T) {
	project := committed(t, ".", files{
		".nvmrc": "22", "package.json": `{"packageManager": "pnpm@9.1.0"}`, ".python-version": "3.11", ".tool-versions": "python 3.12.1",
	})
	_, err := project.Choose(nil)
	if err == nil || !strings.Contains(problem.From(err).Remedy, "`--toolchain node,python@3.11`") {
		t.Errorf("files that disagree: %v", err)
	}
	_, err = project.Choose([]string{"go@1.24", "python", "uv"})
	if err == nil || !strings.Contains(problem.From(err).Remedy, "`--toolchain go@1.24,uv,python@3.11`") {
		t.Errorf("with a list: %v", err)
	}
	for given, want := range map[string]model.Toolchain{
		"none":              {},
		"node":              {Names: []string{"node", "pnpm"}, Versions: map[string]string{"node": "22", "pnpm": "9.1.0"}},
		"node@20,pnpm@8,go": {Names: []string{"node", "pnpm", "go"}, Versions: map[string]string{"node": "20", "pnpm": "8"}},
		"python@3.10":       {Names: []string{"python"}, Versions: map[string]string{"python": "3.10"}},
	} {
		list, _ := model.ParseToolchains(given)
		got, err := project.Choose(list)
		if err != nil || got.String() != want.String() || !reflect.DeepEqual(got.Versions, want.Versions) {
			t.Errorf("%s: %+v, %v", given, got, err)
		}
	}
}

func TestRanges(t *testing.T) {
	for text, want := range map[string]string{
		">=3.10": "3.10.0 3.12.1 4.0.0", "^3.10": "3.10.0 3.12.1", "~3.10": "3.10.0", "~=3.9": "3.9.5 3.10.0 3.12.1",
		"~> 3.9.2": "3.9.5", "3.x": "3.9.5 3.10.0 3.12.1", "3.9 - 3.10": "3.9.5 3.10.0", "<3.10 || >3": "3.9.5 4.0.0",
		">= 3, != 3.10.*, < 4": "3.9.5 3.12.1", "*": "3.9.5 3.10.0 3.12.1 4.0.0", "=v3.12.1": "3.12.1", ">=4.0.0-0": "4.0.0",
	} {
		var got []string
		for release := range strings.FieldsSeq("3.9.5 3.10.0 3.12.1 4.0.0") {
			if parseRange(text, false).allows(parseVersion(release)) {
				got = append(got, release)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s allows %s", text, got)
		}
	}
}

func TestARangeGetsTheDefaultIfThatFitsAndElseAReleaseWithinIt(t *testing.T) {
	usual := parseVersion(model.ToolNamed(model.Node).Default)[0]
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.IntRange(10, 40).Draw(t, "low")
		high := low + rapid.IntRange(0, 10).Draw(t, "span")
		form := rapid.SampledFrom([]string{">=%d.2 <=%d", "%d - %d", ">= v%d.0.0, <=%d.x"}).Draw(t, "form")
		var s scan
		s.bound(model.Node, ".", "package.json", fmt.Sprintf(form, low, high))
		s.start = "."
		choice, err := s.Choose(nil)
		got := parseVersion(choice.Version(model.Node))[0]
		if err != nil || got < low || got > high || low <= usual && usual <= high && got != usual || choice.Notices != nil {
			t.Fatalf("%+v, %v", choice, err)
		}
	})
}
