# shellcheck shell=bash disable=SC2154
# Finds a container engine, or starts one that leaves the machine's network alone.

provide_engine() {
	local own=unix://$state/docker.sock host
	if ! host=$(find_engine "$own"); then
		install_engine
		# Under systemd, installing the package has started an engine.
		if ! host=$(find_engine "$own"); then
			start_engine "$own"
			host=$own
		fi
	fi
	unset DOCKER_CONTEXT
	publish DOCKER_HOST "$host"
	if [[ $host == "$own" ]]; then
		# With no bridge, a build reaches its packages only through the host's network.
		publish FORGE_BUILD_NETWORK host
	fi
}

# find_engine OWN prints the first address where an engine answers. The active context
# is tried even after DOCKER_HOST, as starting a bridge-less engine would delete its bridge.
find_engine() {
	local host
	for host in "${DOCKER_HOST:-}" "$(context_host)" "$1"; do
		if [[ -n $host ]] && answers "$host"; then
			printf '%s' "$host"
			return
		fi
	done
	return 1
}

context_host() { env -u DOCKER_HOST docker context inspect --format '{{.Endpoints.docker.Host}}' 2>/dev/null; }

answers() { within 10 docker --host "$1" version >/dev/null 2>&1; }

install_engine() {
	can_install || fail "no container engine answers the docker command" \
		"Install and start Docker, or set DOCKER_HOST; \`docker version\` must work for your user."
	say "no container engine answers"
	PATH=$PATH:/usr/sbin:/sbin
	have dockerd || install_packages docker.io
	# From Debian 13 on, the client is a package of its own.
	have docker || install_packages docker-cli
	# Where the kernel has AppArmor, no container starts without its parser.
	if grep -qs Y /sys/module/apparmor/parameters/enabled && ! have apparmor_parser; then
		install_packages apparmor
	fi
}

start_engine() {
	say "starting an engine in $state"
	engine_running || launch_engine "$1"
	local deadline=$((SECONDS + 90))
	until answers "$1"; do
		if ((SECONDS > deadline)) || ! engine_running; then
			tail -n 15 "$state/dockerd.log"
			fail "the engine did not start" "See $state/dockerd.log, or set DOCKER_HOST to another engine."
		fi
		sleep 0.2
	done

	# A killed engine leaves these behind, holding their names and volumes.
	docker --host "$1" ps --all --quiet --filter status=dead | xargs -r docker --host "$1" rm --force || true
}

# After a reboot the recorded id may belong to any process, so its arguments are checked too.
engine_running() {
	local pid
	pid=$(cat "$state/launched.pid" 2>/dev/null) && grep -qsaF "$state/docker.sock" "/proc/$pid/cmdline"
}

launch_engine() {
	# dockerd refuses to start when a stale file names any live process.
	rm -f "$state/docker.pid" "$state/docker.sock" "$state/run/containerd/containerd.pid"
	# An empty file keeps the machine's own daemon.json from contradicting the flags.
	echo '{}' >"$state/daemon.json"
	# The engine outlives this script, so it gets neither its streams nor its lock.
	setsid dockerd --host "$1" --config-file "$state/daemon.json" --pidfile "$state/docker.pid" \
		--data-root "$state/data" --exec-root "$state/run" \
		--bridge=none --iptables=false --ip-forward=false --ip-masq=false \
		</dev/null >"$state/dockerd.log" 2>&1 9>&- &
	echo $! >"$state/launched.pid"
	# Until the child has called exec, engine_running would not know it.
	until engine_running || ! kill -0 $! 2>/dev/null; do sleep 0.05; done
}
