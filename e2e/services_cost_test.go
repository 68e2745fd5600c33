package e2e

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkServices compares what a service adds to a start with the time that the same service needs by itself.
func BenchmarkServices(b *testing.B) {
	const rounds = 11
	u, image := withHundredFiles(b).withDatabase(), postgresImage(b)
	table := figures{b: b}
	// It is timed from inside a container that is up, with its data in memory as forge has it, and polled as often.
	alone := func() time.Duration {
		took := u.sh(`docker run --rm --network none --user 1000:1000 --tmpfs /var/lib/postgresql/data:uid=1000 --env POSTGRES_PASSWORD=example --env POSTGRES_DB=notes \
			--volume "$PWD/db:/docker-entrypoint-initdb.d:ro" --entrypoint bash ` + image + ` -c 'began=$(date +%s%N)
			"$0" postgres >/dev/null 2>&1 & until (exec 3<>/dev/tcp/127.0.0.1/5432) 2>/dev/null; do sleep 0.01; done
			echo $(($(date +%s%N) - began))' "$(docker image inspect --format '{{index .Config.Entrypoint 0}}' ` + image + `)"`)
		return time.Duration(number(took))
	}
	for _, spare := range []string{"true", "false"} {
		u := u.with("FORGE_SPARE=" + spare)
		// The first start of a pair leaves the spare that the second takes.
		start := func(services string) time.Duration {
			u.timeToAgent("--service", services)
			time.Sleep(3 * time.Second)
			defer time.Sleep(3 * time.Second)
			return u.timeToAgent("--service", services)
		}
		var floors, own, without, with []time.Duration
		for range rounds {
			floors, own = append(floors, u.timed("docker", "run", "--rm", "--network", "none", image, "true")), append(own, alone())
			without, with = append(without, start("none")), append(with, start("db"))
		}
		added := (median(with) - median(without) - median(own)) / median(floors)
		table.add("added to Postgres's start, with FORGE_SPARE="+spare, fmt.Sprintf("%.2f floors of %.0f ms: %.0f ms with it, %.0f without, %.0f alone",
			added, 1000*median(floors), 1000*median(with), 1000*median(without), 1000*median(own)), "2", added <= 2)
	}
	table.print()
}
