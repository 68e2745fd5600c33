# What the downloads share. A tool gets PREFIX to itself, and only the links in PREFIX/path come on a sandbox's PATH,
# so the libraries and programs that it depends on hide none of the system's.
export MAMBA_ROOT_PREFIX="$HOME/mamba"

# nearest WANTED FIXED picks among the versions on its input: the latest that begins with WANTED.
# Failing that, it takes the next later one, or else the last earlier one, that shares at least FIXED of WANTED's numbers.
nearest() {
	{ grep -E '^[0-9]+(\.[0-9]+)*$' | sed 's/$/ listed/'; echo "$1 wanted"; } | sort -k1,1V | awk -v wanted="$1" -v fixed="$2" '
		function begins(version, start) { return start == "" || index(version ".", start ".") == 1 }
		$2 == "wanted" { passed = 1; next }
		{ versions[++count] = $1; later[count] = passed }
		END {
			start = wanted
			for (numbers = split(wanted, unused, "."); ; numbers--) {
				for (i = 1; i <= count; i++) {
					if (!begins(versions[i], start)) continue
					found = versions[i]
					if (start != wanted && later[i]) break
				}
				if (found != "" || numbers <= fixed) break
				sub(/\.[0-9]+$/, "", start)
			}
			print found
		}'
}

# list_versions PACKAGE sets $versions.
list_versions() {
	micromamba search --json --override-channels --channel "$CHANNEL" "$1" >"$HOME/found.json" ||
		refuse "cannot read conda-forge: $(jq -r '.log_history[-1].message' "$HOME/found.json" | head -n 2 | tr -s '\n ' ' ')" \
			"Check HTTPS_PROXY, SSL_CERT_FILE and FORGE_CONDA_CHANNEL. For a proxy on this machine, set FORGE_BUILD_NETWORK=host."
	versions=$(jq -r --arg name "$1" '.result.pkgs[] | select(.name == $name) | .version' "$HOME/found.json" | sort -uV)
}

# choose FIXED sets $version to the one of $versions that is nearest to VERSION.
choose() {
	version=$(echo "$versions" | nearest "$VERSION" "$1")
	if [ -z "$version" ]; then
		others=$(echo "$versions" | grep -E '^[0-9.]+$' | cut -d. -f"1-$1" | uniq | tail -n 8 | xargs)
		refuse "conda-forge has no $NAME $VERSION for $(uname -m). The latest that it has: ${others:-none}" "$REMEDY"
	fi
	case $version. in
	"$VERSION".*) ;;
	*) notice "conda-forge has no $NAME $VERSION, so the sandbox has the nearest, $version" ;;
	esac
}

# create SPEC… fills PREFIX.
create() {
	micromamba create --yes --override-channels --channel "$CHANNEL" --prefix "$PREFIX" "$@"
	mkdir "$PREFIX/path"
	rm -rf "$PREFIX/share/doc" "$PREFIX/share/man" "$PREFIX/man"
	# Thousands of small files would slow each copy of the prefix.
	if [ -d "$PREFIX/share/terminfo" ]; then
		rm -r "$PREFIX/share/terminfo"
		ln -s /usr/share/terminfo "$PREFIX/share/"
	fi
	# The records have the channel's address.
	mv "$PREFIX/conda-meta" "$HOME/records"
}

# install_conda PACKAGE FIXED [ARGUMENT…] installs the version that is nearest to VERSION.
install_conda() {
	list_versions "$1"
	choose "$2"
	spec=$1==$version
	shift 2
	create "$spec" "$@"
}

# files_of PACKAGE PATTERN lists a package's own files.
files_of() {
	jq -r --arg name "$1" --arg pattern "$2" 'select(.name == $name) | .files[] | select(test($pattern))' "$HOME"/records/*.json
}

# expose PACKAGE… puts the packages' own programs on the PATH.
expose() {
	for package; do
		files_of "$package" '^s?bin/[^/]+$' | while read -r file; do
			[ ! -x "$PREFIX/$file" ] || ln -sf "$PREFIX/$file" "$PREFIX/path/"
		done
	done
}

# install_npm PACKAGE installs that very VERSION, or the latest that begins with it.
install_npm() {
	if ! npm install --global --prefix "$PREFIX" --no-audit --no-fund "$1@$VERSION" 2>"$HOME/errors"; then
		cat "$HOME/errors"
		! grep -q ETARGET "$HOME/errors" || refuse "npm's registry has no $1 $VERSION" "$REMEDY"
		exit 1
	fi
	ln -s bin "$PREFIX/path"
}
