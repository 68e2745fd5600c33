#!/bin/sh
# Starts the sandbox's Chromium.

# Chromium takes certificate authorities only from NSS's database, and must trust the door's to load a granted site.
database=$HOME/.pki/nssdb
if [ -s "${NODE_EXTRA_CA_CERTS:-}" ] && ! cmp -s "$NODE_EXTRA_CA_CERTS" "$database/added.pem" && mkdir -p "$database"; then
	(
		flock 9
		parts=$(mktemp -d)
		csplit --quiet --elide-empty-files --prefix "$parts/" "$NODE_EXTRA_CA_CERTS" '/BEGIN CERTIFICATE/' '{*}'
		for part in "$parts"/*; do certutil -A -d "sql:$database" -t C,, -n "$(cksum <"$part")" -i "$part"; done
		rm -r "$parts"
		cp "$NODE_EXTRA_CA_CERTS" "$database/added.pem"
	) 9>"$database/lock" </dev/null >&2
fi

# Chromium's own sandbox needs privileges that the container withholds.
exec /usr/lib/chromium/chromium-headless-shell --no-sandbox "$@"
