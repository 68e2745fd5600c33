// Package service has the well-known services, and the rules for any list of services.
package service

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"forge"
	"forge/pkg/model"
	"forge/pkg/text/problem"
)

// known is a service that needs no Compose file. It comes from conda-forge, as the tools do, and docker/services starts it.
type known struct {
	// packages have a %[1]s for the version.
	name, packages, version string
	aliases                 []string
	port                    uint16
	variables               []string
}

func allKnown() []known {
	return []known{
		{"mysql", "mysql-server@%[1]s,mysql-client@%[1]s", "8.4", nil, 3306, []string{
			"DATABASE_URL=mysql://root@127.0.0.1:3306/app", "MYSQL_URL=mysql://root@127.0.0.1:3306/app",
			"MYSQL_HOST=127.0.0.1", "MYSQL_PORT=3306", "MYSQL_USER=root", "MYSQL_DATABASE=app",
		}},
		{"postgres", "postgresql@%[1]s", "17", []string{"postgresql"}, 5432, []string{
			"DATABASE_URL=postgresql://postgres:postgres@localhost:5432/app",
			"PGHOST=localhost", "PGPORT=5432", "PGUSER=postgres", "PGPASSWORD=postgres", "PGDATABASE=app",
		}},
		{"redis", "redis-server@%[1]s", "8", nil, 6379, []string{"REDIS_URL=redis://localhost:6379", "REDIS_HOST=localhost", "REDIS_PORT=6379"}},
	}
}

// KnownNames lists the services that need no Compose file.
func KnownNames() (names []string) {
	for _, k := range allKnown() {
		names = append(names, k.name)
	}
	return names
}

// Known returns the well-known service that entry names, as in postgres or postgres@17. It reports false for any other name.
func Known(entry string) (model.Service, bool, error) {
	name, version, pinned := strings.Cut(strings.ToLower(entry), "@")
	for _, k := range allKnown() {
		if name != k.name && !slices.Contains(k.aliases, name) {
			continue
		}
		if pinned && !model.IsVersion(k.name, version) {
			return model.Service{}, true, problem.New(fmt.Sprintf("%q is not a version of %s", version, k.name),
				"Give its numbers, as in --service "+k.name+"@"+k.version+".")
		}
		script, err := fs.ReadFile(forge.Files(), "docker/services/"+k.name+".sh")
		return model.Service{
			Name: k.name, Aliases: k.aliases, Package: fmt.Sprintf(k.packages, cmp.Or(version, k.version)),
			Entrypoint: []string{"sh", "-ec", string(script)},
			// Its own client, run by `services exec`, then needs no options.
			Env: k.variables, Variables: k.variables, Ports: []model.ServicePort{{Target: k.port, Published: k.port}},
		}, true, err
	}
	return model.Service{}, false, nil
}
