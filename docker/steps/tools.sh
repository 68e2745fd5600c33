missing=
for tool in bash:bash curl:curl git:git less:less ps:procps rg:ripgrep update-ca-certificates:ca-certificates; do
	have "${tool%:*}" || missing="$missing ${tool#*:}"
done
[ -z "$missing" ] || install_debian $missing || echo "Could not install$missing." >&2
for tool in bash curl git; do
	have $tool || { echo "The image has no $tool, and apt-get could not install it. Add it to the image." >&2; exit 1; }
done
# Saving a session's work relies on GIT_CONFIG_GLOBAL.
case $(git version) in
"git version 1."* | "git version 2."[0-9].* | "git version 2."[12][0-9].* | "git version 2.3"[01].*)
	echo "The image has $(git version), and forge needs 2.32 or later. Use a newer image." >&2
	exit 1
	;;
esac

# Many images have a user 1000 of their own, with another home.
sed -i -e '/^agent:/d' -e '/^[^:]*:[^:]*:1000:/d' /etc/passwd /etc/group
echo 'agent:x:1000:1000::/home/agent:/bin/bash' >>/etc/passwd
echo 'agent:x:1000:' >>/etc/group
# A new volume takes its owner and first files from the folder that it is mounted on.
mkdir -p /home/agent
[ ! -d /etc/skel ] || cp -R /etc/skel/. /home/agent
chown -R 1000:1000 /home/agent
