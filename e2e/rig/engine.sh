# shellcheck shell=bash disable=SC2154
# Finds a container engine, or starts one that leaves the machine's network alone.

provide_engine() {
	local own=unix://$state/engine/docker.sock host
	if ! host=$(find_engine "$own"); then
		install_engine
		# Under systemd, installing the package has started an engine.
		if ! host=$(find_engine "$own"); then
			unpack_recent_docker
			start_engine "$own"
			host=$own
		fi
	fi
	say "the engine is $(docker --host "$host" info --format '{{.ServerVersion}}, with {{.Driver}}')"
	unset DOCKER_CONTEXT
	publish DOCKER_HOST "$host"
	if [[ $host == "$own" ]]; then
		# With no bridge, a build reaches its packages only through the host's network.
		publish FORGE_BUILD_NETWORK host
		publish E2E_DOCKER_DAEMONS "$state/docker/bin"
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

# unpack_recent_docker puts the daemons of Debian unstable in $state/docker/bin. The client and runc stay the machine's,
# as unstable's runc needs a newer C library.
unpack_recent_docker() {
	local root=$state/docker
	[[ ! -e $root/.complete ]] || return 0
	say "unpacking Docker and containerd from Debian unstable"
	rm -rf "$root"
	unpack_unstable "$root/files" docker.io containerd
	mkdir "$root/bin"
	ln -s "$root"/files/usr/sbin/{dockerd,docker-proxy} "$root"/files/usr/bin/{containerd,containerd-shim-runc-v2,ctr} "$root/bin"
	echo '{"features": {"containerd-snapshotter": true}}' >"$root/daemon.json"
	"$root/bin/dockerd" --version && "$root/bin/containerd" --version ||
		fail "Debian unstable's Docker does not run on this machine" "Install and start Docker 28 or later, or set DOCKER_HOST."
	touch "$root/.complete"
}

start_engine() {
	local engine=$state/engine
	say "starting an engine in $engine"
	engine_running || launch_engine "$1"
	local deadline=$((SECONDS + 90))
	until answers "$1"; do
		if ((SECONDS > deadline)) || ! engine_running; then
			tail -n 15 "$engine/dockerd.log"
			fail "the engine did not start" "See $engine/dockerd.log, or set DOCKER_HOST to another engine."
		fi
		sleep 0.2
	done

	# A killed engine leaves these behind, holding their names and volumes.
	docker --host "$1" ps --all --quiet --filter status=dead | xargs -r docker --host "$1" rm --force || true
}

# After a reboot the recorded id may belong to any process, so its arguments are checked too.
engine_running() {
	local pid
	pid=$(cat "$engine/launched.pid" 2>/dev/null) && grep -qsaF "$engine/docker.sock" "/proc/$pid/cmdline"
}

launch_engine() {
	# dockerd refuses to start when a stale file names any live process.
	rm -f "$engine/docker.pid" "$engine/docker.sock" "$engine/run/containerd/containerd.pid"
	mkdir -p "$engine"
	# The engine outlives this script, so it gets neither its streams nor its lock.
	PATH=$state/docker/bin:$PATH setsid dockerd --host "$1" --config-file "$state/docker/daemon.json" --pidfile "$engine/docker.pid" \
		--data-root "$engine/data" --exec-root "$engine/run" \
		--bridge=none --iptables=false --ip-forward=false --ip-masq=false \
		</dev/null >"$engine/dockerd.log" 2>&1 9>&- &
	echo $! >"$engine/launched.pid"
	# Until the child has called exec, engine_running would not know it.
	until engine_running || ! kill -0 $! 2>/dev/null; do sleep 0.05; done
}
