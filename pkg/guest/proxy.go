//go:build linux

package guest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"forge/pkg/api/guestapi"
)

// toolSettings holds the files that lead tools to the door. It is not carried from one sandbox to another.
const toolSettings = guestapi.Home + "/.forge/proxy"

// ownVariables lead one tool each to the door, so that a refusal can name its grant while no other program sees a proxy.
func ownVariables(noProxy string) []string {
	return slices.Concat(
		guestapi.SetAll(guestapi.ProxyURL, "npm_config_https_proxy", "pnpm_config_https_proxy", "PIP_PROXY", "CARGO_HTTP_PROXY"),
		[]string{"GOPROXY=" + guestapi.ProxyURL + ",direct"},
		guestapi.SetAll(noProxy, "npm_config_noproxy", "pnpm_config_no_proxy"),
		[]string{"CURL_HOME=" + toolSettings, "WGETRC=" + toolSettings + "/wgetrc", "GEMRC=" + toolSettings + "/gemrc"},
	)
}

// wrapTools is for the tools that have no setting of their own. What they run is left without a proxy.
const wrapTools = `for _tool in uv poetry bun corepack; do
	type -P $_tool >/dev/null || continue
	eval "$_tool() { case \${1-} in add|install|i|lock|pip|update|use|prepare) UV_OFFLINE=0 %s command $_tool \"\$@\";; *) command $_tool \"\$@\";; esac; }"
done
unset _tool
`

// leadToProxy sets the variables of the programs that start from now on, and of each new shell of those that run.
func leadToProxy(egress guestapi.Egress) error {
	// Node heeds the usual variables only when it is told to.
	usual := append(guestapi.ProxyVariables(egress.Services), "NODE_USE_ENV_PROXY=1")
	noProxy := guestapi.NoProxy(egress.Services...)
	set, drop := usual, ownVariables(noProxy)
	// Only an agent's own shell is changed. A script below that keeps the variables that it is given.
	script := "unset BASH_ENV\n"
	if egress.Closed {
		set, drop = drop, set
		script += fmt.Sprintf(wrapTools, strings.Join(usual, " "))
	}
	// In a new checkout, `uv run` builds the project again, and takes the backend from its cache only when it is offline.
	if offline := "UV_OFFLINE=1"; egress.NoPyPI {
		set = append(set, offline)
	} else {
		drop = append(drop, offline)
	}
	var failures []error
	for _, variable := range drop {
		name, value, _ := strings.Cut(variable, "=")
		script += fmt.Sprintf("[ \"${%s-}\" != '%s' ] || unset %[1]s\n", name, value)
		if os.Getenv(name) == value {
			failures = append(failures, os.Unsetenv(name))
		}
	}
	for _, variable := range set {
		name, value, _ := strings.Cut(variable, "=")
		script += fmt.Sprintf("export %s=\"${%[1]s-%s}\"\n", name, value)
		failures = append(failures, os.Setenv(name, value))
	}
	return errors.Join(append(failures, replaceFile(guestapi.ProxyScript, script), writeToolSettings("", noProxy))...)
}

// writeToolSettings writes below root. It replaces forge's own files, because a kept workspace can gain a service,
// and leaves any other alone that is there already.
func writeToolSettings(root, noProxy string) error {
	proxy := guestapi.ProxyURL
	var git string
	// Git has no list of hosts to leave out, so this names each host of up to five labels, at the usual port.
	for labels := range 4 {
		git += fmt.Sprintf("[http \"https://*%s\"]\n\tproxy = %s\n", strings.Repeat(".*", labels+1), proxy)
	}
	// Maven's own client reads Java's options only when it is told to, under a name that changed with version 4.
	maven := guestapi.JavaOptions() + " -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true"
	for path, content := range map[string]string{
		toolSettings + "/.curlrc":             "proxy = " + proxy + "\nnoproxy = " + noProxy + "\n",
		toolSettings + "/wgetrc":              "http_proxy = " + proxy + "\nhttps_proxy = " + proxy + "\nno_proxy = " + noProxy + "\n",
		toolSettings + "/gemrc":               "http_proxy: " + proxy + "\n",
		guestapi.Home + "/.config/git/config": git,
		guestapi.Home + "/.mavenrc":           "MAVEN_OPTS=\"" + maven + " ${MAVEN_OPTS-}\"\n",
	} {
		if _, err := os.Lstat(root + path); err == nil && !strings.HasPrefix(path, toolSettings) {
			continue
		}
		if err := replaceFile(root+path, content); err != nil {
			return err
		}
	}
	return nil
}
