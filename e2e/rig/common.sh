# shellcheck shell=bash
# What every part of e2e/up shares: messages, the state folder and packages.

exports=

say() { printf 'e2e/up: %s\n' "$1" >&2; }

# fail CAUSE REMEDY
fail() {
	printf 'e2e/up: %s\n  %s\n' "$1" "$2" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

# publish NAME VALUE sets a variable for the steps that follow and for the caller.
publish() {
	export "$1=$2"
	exports+=$(printf 'export %s=%q' "$1" "$2")$'\n'
}

# open_state sets $state and holds its lock, on descriptor 9, until the script ends.
open_state() {
	# Root's folder does not follow HOME, so that a scratch HOME finds the same engine.
	if ((EUID == 0)); then
		state=/var/tmp/forge-rig
	else
		state=${XDG_CACHE_HOME:-$HOME/.cache}/forge-rig
	fi
	mkdir -p "$state"
	# Programs are run from this folder, and anyone can create a name in /var/tmp.
	[[ -O $state && ! -L $state ]] || fail "$state is not a folder of your own" "Remove it and run e2e/up again."

	have flock || return 0
	exec 9>"$state/lock"
	if ! flock --nonblock 9; then
		say "waiting for another e2e/up"
		flock 9
	fi
}

# within SECONDS COMMAND… bounds a command on systems that have timeout(1).
within() {
	if have timeout; then
		timeout "$@"
	else
		"${@:2}"
	fi
}

can_install() { ((EUID == 0)) && [[ -f /etc/debian_version ]] && have apt-get; }

update_package_lists() {
	[[ -z ${package_lists_updated:-} ]] || return 0
	apt-get -qq update || fail "apt-get update failed" "Check the network and apt's sources."
	package_lists_updated=yes
}

install_packages() {
	say "installing $*"
	update_package_lists
	# A service that a package starts must not inherit the lock.
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" 9>&- ||
		fail "could not install $*" "See apt's message above."
}

# debian_mirror prints the archive that this machine's apt uses, less any password: an image keeps the address.
debian_mirror() {
	local uri list
	if [[ -z $(apt_archive) ]] && can_install; then
		update_package_lists >&2
	fi
	uri=$(apt_archive)
	# Cloud images name a file that lists the mirrors.
	if [[ $uri == mirror+file:* ]]; then
		list=${uri#mirror+file:}
		uri=$(awk '/^http/ { print $1; exit }' "${list%/}")
	fi
	sed -E 's#//[^/]*@#//#' <<<"$uri"
}

# shellcheck disable=SC2016
apt_archive() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' | sed -n 1p; }

# unpack_unstable FOLDER PACKAGE… extracts packages of Debian unstable, without what they depend on.
# apt checks their signatures, with sources and lists of its own, so the machine's stay as they are.
unpack_unstable() {
	local folder=$1 apt=$1/apt mirror package
	mirror=$(debian_mirror)
	[[ -n $mirror ]] || fail "apt knows no Debian mirror" "Add Debian to apt's sources and run apt-get update."
	mkdir -p "$apt"/{lists/partial,cache,parts}
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages] $mirror sid main" >"$apt/sources.list"
	local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o "Dir::Etc::SourceParts=$apt/parts"
		-o "Dir::State::Lists=$apt/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$apt/cache")
	(cd "$apt" && apt-get "${options[@]}" --error-on=any update && apt-get "${options[@]}" download "${@:2}") ||
		fail "could not download ${*:2} from Debian unstable" "See apt's message above. If it names a key, upgrade debian-archive-keyring."
	for package in "$apt"/*.deb; do
		dpkg-deb --extract "$package" "$folder"
	done
	rm -rf "$apt"
}

# install_conda FOLDER SPEC installs a conda-forge package, unless an earlier run finished doing so.
install_conda() {
	[[ ! -e $1/.complete ]] || return 0
	say "installing $2 from conda-forge"
	rm -rf "$1"
	micromamba create --quiet --yes --root-prefix "$state/mamba" --prefix "$1" --override-channels -c conda-forge "$2" ||
		fail "could not install $2" "See micromamba's message above."
	touch "$1/.complete"
}
