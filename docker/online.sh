# Runs step.sh with the user's own certificate authorities, and leaves no trace of them or of the step's caches.
set -eu
build=/tmp/forge-build
export HOME=$build/home DEBIAN_FRONTEND=noninteractive
mkdir "$HOME"
if [ -s $build/extra-ca.pem ]; then
	[ ! -f /etc/ssl/certs/ca-certificates.crt ] || cat /etc/ssl/certs/ca-certificates.crt >>$build/extra-ca.pem
	export SSL_CERT_FILE=$build/extra-ca.pem NODE_EXTRA_CA_CERTS=$build/extra-ca.pem PIP_CERT=$build/extra-ca.pem
	export CURL_CA_BUNDLE=$build/extra-ca.pem GIT_SSL_CAINFO=$build/extra-ca.pem CARGO_HTTP_CAINFO=$build/extra-ca.pem
	echo "Acquire::https::CaInfo \"$build/extra-ca.pem\";" >$build/apt.conf
	export APT_CONFIG=$build/apt.conf
fi

have() { command -v "$1" >/dev/null; }

# install_debian PACKAGE… does nothing on an image with no apt, so a step checks its own result.
install_debian() {
	have apt-get || return 0
	[ -n "${updated:-}" ] || apt-get update -o APT::Update::Error-Mode=any || echo "Going on with the package lists that did arrive." >&2
	updated=yes
	apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@"
}

(. $build/step.sh)
rm -rf $build /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
