# conda-forge lags behind Go's releases, so its Go only fetches the official one, and checks it against Go's checksums.
case $VERSION in
*.*.* | *rc*) version=$VERSION ;;
*)
	list_versions go-nocgo
	version=$(echo "$versions" | nearest "$VERSION" 2)
	;;
esac
version=${version:-$VERSION.0}
case $version in
1.?.* | 1.1?.* | 1.20.*)
	# Go publishes no release before 1.21 in that way.
	install_conda go-nocgo 2
	expose go
	;;
*)
	# A Go fetches any release but its own.
	(PREFIX=$HOME/conda-go && create "go-nocgo!=$version")
	if ! root=$(GOTOOLCHAIN=go$version "$HOME/conda-go/bin/go" env GOROOT 2>"$HOME/errors"); then
		refuse "cannot download Go $version: $(tail -n 1 "$HOME/errors")" \
			"$REMEDY If that release exists, check \`go env GOPROXY GOSUMDB\`."
	fi
	# Go's own tests are half of its files.
	chmod -R u+w "$root"
	find "$root/src" \( -name testdata -o -name '*_test.go' \) -prune -exec rm -r {} +
	mkdir -p "${PREFIX%/*}"
	mv "$root" "$PREFIX"
	ln -s bin "$PREFIX/path"
	;;
esac
