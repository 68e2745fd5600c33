install_conda nodejs 1
expose nodejs
# node-gyp downloads no headers that it finds in its cache. An official Node has its libraries' among its own.
for header in uv uv.h openssl zlib.h zconf.h; do
	[ -e "$PREFIX/include/node/$header" ] || ln -s "../$header" "$PREFIX/include/node/"
done
cache=$PREFIX/home/.cache/node-gyp/$version
mkdir -p "$cache"
ln -s "$PREFIX/include" "$cache/"
echo 99 >"$cache/installVersion"
