# Runs step.sh as root, and leaves no trace of the user's certificate authorities or of the step's caches.
# settings.sh has the step's variables. mirrors.sh is given to downloads only, because it may hold a password.
set -eu
build=/tmp/forge-build
export HOME=$build/home DEBIAN_FRONTEND=noninteractive
mkdir "$HOME"
. $build/settings.sh
[ ! -f $build/mirrors.sh ] || . $build/mirrors.sh
if [ -s $build/extra-ca.pem ]; then
	[ ! -f /etc/ssl/certs/ca-certificates.crt ] || cat /etc/ssl/certs/ca-certificates.crt >>$build/extra-ca.pem
	export SSL_CERT_FILE=$build/extra-ca.pem NODE_EXTRA_CA_CERTS=$build/extra-ca.pem PIP_CERT=$build/extra-ca.pem
	export CURL_CA_BUNDLE=$build/extra-ca.pem GIT_SSL_CAINFO=$build/extra-ca.pem CARGO_HTTP_CAINFO=$build/extra-ca.pem
	export MAMBA_SSL_VERIFY=$build/extra-ca.pem
	echo "Acquire::https::CaInfo \"$build/extra-ca.pem\";" >$build/apt.conf
	export APT_CONFIG=$build/apt.conf
fi

have() { command -v "$1" >/dev/null; }

# notice TEXT and refuse CAUSE REMEDY speak to the user. forge knows their lines by the first word.
notice() { echo "forge-notice: $1"; }

refuse() {
	printf 'forge-cause: %s\nforge-remedy: %s\n' "$1" "$2"
	exit 1
}

update_debian() {
	[ -n "${updated:-}" ] || apt-get update -o APT::Update::Error-Mode=any || echo "Going on with the package lists that did arrive." >&2
	updated=yes
}

# install_debian PACKAGE… does nothing with no apt or no network, so a step checks its own result.
install_debian() {
	have apt-get && [ -n "$ONLINE" ] || return 0
	update_debian
	apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"
}

(. $build/step.sh)
rm -rf $build /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
