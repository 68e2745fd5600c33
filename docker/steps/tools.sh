# Gives an image the programs that every sandbox has, and the agent's user.
missing=
for tool in $BASICS update-ca-certificates:ca-certificates; do
	have "${tool%:*}" || missing="$missing ${tool#*:}"
done
[ -e /etc/services ] || missing="$missing netbase"
[ -e /usr/share/zoneinfo/Europe ] || missing="$missing tzdata"
[ -z "$missing" ] || install_debian $missing || echo "Could not install$missing." >&2
# From Debian 13 on, names such as Asia/Calcutta are in a package of their own.
[ -z "${updated:-}" ] || [ -e /usr/share/zoneinfo/Asia/Calcutta ] || install_debian tzdata-legacy || true
for tool in bash curl git; do
	have $tool && $tool --version >/dev/null || refuse "the image has no $tool, and forge could not add it" "Add it to the image."
done
[ -e /bin/bash ] || ln -s "$(command -v bash)" /bin/bash
# Saving a session's work relies on GIT_CONFIG_GLOBAL.
case $(git version) in
"git version 1."* | "git version 2."[0-9].* | "git version 2."[12][0-9].* | "git version 2.3"[01].*)
	refuse "the image has $(git version), and forge needs 2.32 or later" "Use a newer image."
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
