# shellcheck shell=bash disable=SC2154
# Installs what the set-ups of `make test-scale` run. Each test starts its own with e2e/rig/serve.

provide_setups() {
	can_install || fail "the set-ups need root on Debian" "Run \`make test-scale\` in a Debian machine that you can throw away."
	have micromamba || [[ -e $state/podman/.complete ]] ||
		fail "the set-ups take Podman from conda-forge, because Debian 12's hangs" "Install micromamba."
	install_conda "$state/podman" 'podman=5.8' &
	local podman=$! pair missing=()
	for pair in /usr/sbin/sshd:openssh-server /usr/bin/ssh:openssh-client /usr/bin/newuidmap:uidmap \
		/usr/bin/rootlesskit:rootlesskit /usr/bin/runsc:runsc /usr/sbin/dockerd:docker.io \
		/usr/bin/mandb:man-db /usr/share/bash-completion/bash_completion:bash-completion; do
		[[ -e ${pair%:*} ]] || missing+=("${pair#*:}")
	done
	if [[ ! -x /usr/sbin/sshd ]]; then
		say "writing /etc/ssh/sshd_not_to_be_run, so that installing sshd opens no port"
		mkdir -p /etc/ssh
		touch /etc/ssh/sshd_not_to_be_run
	fi
	((${#missing[@]} == 0)) || install_packages "${missing[@]}"
	if ! id forge-rig >/dev/null 2>&1; then
		say "adding the user forge-rig, for the rootless engines"
		useradd --home-dir "$state/rootless" --no-create-home --shell /usr/sbin/nologin forge-rig
	fi
	# The user outlives a state folder that has been cleared.
	install -d -o forge-rig -g forge-rig "$state/rootless"
	unpack_recent_docker
	provide_registry
	wait "$podman"
	publish E2E_RIG "$state"
}

# The package is only unpacked, because installing it starts a registry on every interface.
provide_registry() {
	[[ ! -e $state/registry/.complete ]] || return 0
	say "unpacking docker-registry"
	update_package_lists
	rm -rf "$state/registry"
	mkdir "$state/registry"
	(cd "$state/registry" && apt-get -qq download docker-registry && dpkg-deb --extract docker-registry_*.deb .) ||
		fail "could not download docker-registry" "See apt's message above."
	touch "$state/registry/.complete"
}
