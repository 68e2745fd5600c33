# Completes the package NAME: conda-forge's if PREFIX has it, or else Debian's.
if [ -d "$PREFIX/path" ]; then
	[ -d "$PREFIX/for-compilers" ] || exit 0
	cp -RP "$PREFIX/for-compilers/." /usr/local
	# The name sorts last, so that the system's own libraries come first.
	mkdir -p /etc/ld.so.conf.d
	echo "$PREFIX/lib" >>/etc/ld.so.conf.d/zzz-forge.conf
	ldconfig
	exit
fi

[ -n "$ONLINE" ] || refuse "conda-forge has no package $NAME, and an image that the repository names gets no network to ask Debian" \
	"Add it to that image, or leave it out. If you trust the image with a network, name it with --image."
have apt-get || refuse "conda-forge has no package $NAME, and the image has no apt-get" "Add it to the image, or leave it out."
apt-get update -o APT::Update::Error-Mode=any
updated=yes
# apt would take a name that it does not know for a pattern.
apt-cache pkgnames "$NAME" | grep -qxF "$NAME" ||
	refuse "neither conda-forge nor Debian has a package $NAME" "Check its name in --package or FORGE_PACKAGES."
install_debian "$NAME"
installed=$(dpkg-query --show --showformat '${source:Upstream-Version}' "$NAME")
case $installed. in
"$VERSION"[!0-9]*) ;;
*) [ -z "$VERSION" ] || refuse "Debian has $NAME $installed, not $VERSION, and conda-forge has none" "Name it with no version." ;;
esac
