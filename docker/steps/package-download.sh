# Downloads the package NAME if conda-forge has it, and otherwise leaves PREFIX empty for package.sh.
list_versions "$NAME"
if [ -z "$versions" ]; then
	mkdir -p "$PREFIX"
	exit
fi
if [ -n "$VERSION" ]; then
	choose 1
	create "$NAME==$version"
else
	create "$NAME"
fi
expose "$NAME"
# A package with no file of its own stands for those that it depends on.
if [ -z "$(files_of "$NAME" .)" ]; then
	expose $(jq -r --arg name "$NAME" 'select(.name == $name) | .depends[] | split(" ")[0]' "$HOME"/records/*.json)
fi
files_of "$NAME" '^(include/|lib/[^/]+\.(so|a)$|(lib|share)/pkgconfig/)' | while read -r file; do
	link=$PREFIX/for-compilers/$file
	[ -d "${link%/*}" ] || mkdir -p "${link%/*}"
	ln -s "$PREFIX/$file" "$link"
done
