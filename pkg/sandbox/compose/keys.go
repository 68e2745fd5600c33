package compose

import (
	"slices"
	"strings"
)

// takenKeys are all of a service that reaches compose-go.
var takenKeys = strings.Fields(`image entrypoint command working_dir environment env_file healthcheck depends_on links
	ports expose networks container_name hostname volumes tmpfs configs secrets profiles`)

// outlineKeys decide whether a service is among the usual ones.
var outlineKeys = strings.Fields("depends_on links profiles")

// quietKeys change nothing that a user would miss: a service is already sealed, limited and supervised.
var quietKeys = strings.Fields(`restart labels label_file annotations logging log_driver log_opt init tty stdin_open attach
	stop_signal stop_grace_period pull_policy pull_refresh_after read_only cap_drop develop deploy scale domainname shm_size
	ulimits mem_limit mem_reservation memswap_limit mem_swappiness cpus cpu_count cpu_percent cpu_shares cpu_quota cpu_period
	cpuset pids_limit extends`)

// topKeys are those that are read or harmless at the top of a file.
var topKeys = strings.Fields("version name services volumes networks configs secrets include")

// othersKey holds the names of a service's keys that are left out, so that they are merged and reset like the rest.
const othersKey = "x-others"

func isExtension(key string) bool { return strings.HasPrefix(key, "x-") }

// allowed returns the wanted ones of a service's takenKeys. Of any other key, known or not, only the name is kept.
func allowed(service mapping, wanted []string) mapping {
	others := mapping{}
	kept := mapping{othersKey: others}
	for key, value := range service {
		plain, _ := unwrap(value)
		switch {
		case slices.Contains(takenKeys, key):
			if slices.Contains(wanted, key) && (value != nil || key == "command" || key == "entrypoint") {
				kept[key] = value
			}
		case slices.Contains(quietKeys, key) || isExtension(key):
		case asksNothing(key, plain):
			others[key] = replacement{}
		default:
			others[key] = ""
		}
	}
	return kept
}

func asksNothing(key string, value any) bool {
	text, _ := value.(string)
	switch key {
	case "user":
		return text == "1000" || text == "1000:1000"
	case "network_mode":
		return text == "bridge"
	}
	return len(listOf(value)) == 0 || text == "false"
}
