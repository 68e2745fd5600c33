# shellcheck shell=bash disable=SC2154
# Provides the upstream images, or stand-ins of the same layout where no registry can be reached.

gitea_version=1.25.5
debian_release=trixie

provide_images() {
	provide_image FORGE_BASE_IMAGE "docker.io/library/debian:$debian_release-slim" \
		"forge-rig/base:$debian_release" build_base
	# The tag follows the recipe, so that editing it rebuilds the image.
	provide_image FORGE_FORGEJO_IMAGE "docker.gitea.com/gitea:$gitea_version-rootless" \
		"forge-rig/gitea:$gitea_version-$(cat "$rig"/gitea/* | cksum | cut -d' ' -f1)" build_gitea
	provide_image FORGE_MICROMAMBA_IMAGE docker.io/mambaorg/micromamba:2 forge-rig/micromamba:2 build_micromamba
	provide_image E2E_POSTGRES_IMAGE docker.io/library/postgres:17 \
		"forge-rig/postgres:17-$(cat "$rig"/postgres/* | cksum | cut -d' ' -f1)" build_postgres
}

# provide_image VARIABLE UPSTREAM STAND-IN BUILDER
provide_image() {
	local variable=$1 upstream=$2 stand_in=$3 builder=$4
	if has_image "$upstream"; then
		publish "$variable" "$upstream"
	elif has_image "$stand_in"; then
		publish "$variable" "$stand_in"
	elif pull "$upstream"; then
		publish "$variable" "$upstream"
	else
		say "cannot pull $upstream; building the stand-in $stand_in"
		work=$state/work
		rm -rf "$work"
		mkdir "$work"
		"$builder" "$stand_in"
		rm -rf "$work"
		publish "$variable" "$stand_in"
	fi
}

has_image() { docker image inspect "$1" >/dev/null 2>&1; }

# pull gives a silent registry 20 seconds, and one that has begun to send as long as it needs.
pull() {
	local log=$state/pull.log
	say "pulling $1"
	within 20 docker pull "$1" >"$log" 2>&1 && return
	if grep -q 'Pulling from' "$log"; then
		docker pull "$1"
	else
		cat "$log"
		return 1
	fi
}

build_base() {
	if ! have mmdebstrap; then
		can_install || fail "the base image can be neither pulled nor built" \
			"Let the engine reach Docker Hub, or install mmdebstrap (on Debian)."
		install_packages mmdebstrap
	fi
	local mirror
	mirror=$(debian_mirror)
	[[ -n $mirror ]] || fail "apt knows no Debian mirror to build the base image from" \
		"Let the engine reach Docker Hub, or add Debian to apt's sources and run apt-get update."

	# mmdebstrap writes the mirror into the image's own sources.
	# shellcheck disable=SC2016
	mmdebstrap --quiet --variant=minbase \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--customize-hook='rm -f "$1/etc/resolv.conf" "$1/etc/hostname"' \
		"$debian_release" "$work/base.tar" "$mirror" ||
		fail "could not build the base image" "See mmdebstrap's message above."
	docker import --change 'CMD ["bash"]' \
		--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' "$work/base.tar" "$1"
}

build_gitea() {
	if [[ $(uname) != Linux ]] || ! have micromamba; then
		fail "the Gitea image can be neither pulled nor built" \
			"Let the engine reach Gitea's registry, or install micromamba (on Linux)."
	fi
	local prefix=$state/gitea-$gitea_version
	install_conda "$prefix" "gitea==$gitea_version"
	cp "$rig"/gitea/* "$prefix/bin/gitea" "$work"
	# A restrictive umask would leave these unreadable to the image's user.
	chmod 755 "$work/gitea" "$work/wrapper"
	build_on_base Gitea "$1"
}

build_postgres() {
	install -m 755 "$rig"/postgres/* "$work"
	build_on_base Postgres "$1"
}

# build_on_base NAME TAG builds the Dockerfile in $work.
build_on_base() {
	docker build --quiet --force-rm --network "${FORGE_BUILD_NETWORK:-default}" \
		--build-arg "BASE=$FORGE_BASE_IMAGE" --tag "$2" "$work" ||
		fail "could not build the $1 image" "See the build's output above."
}

# forge takes one file from this image.
build_micromamba() {
	if [[ $(uname) != Linux ]] || ! have micromamba; then
		fail "the micromamba image can be neither pulled nor built" \
			"Let the engine reach Docker Hub, or install micromamba (on Linux)."
	fi
	install -D "$(command -v micromamba)" "$work/bin/micromamba"
	tar -cC "$work" bin | docker import - "$1"
}
