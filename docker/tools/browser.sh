# Installs Debian's Chromium, and puts it wherever Playwright and Puppeteer look for one.
# A sandbox has no display. The headless build is the smaller, and makes no requests of its own.
install_debian chromium-headless-shell libnss3-tools fontconfig fonts-liberation fonts-dejavu-core fonts-noto-color-emoji \
	fonts-wqy-microhei || true
if [ ! -x /usr/lib/chromium/chromium-headless-shell ]; then
	[ -n "$ONLINE" ] || refuse "the browser comes from Debian, and an image that the repository names gets no network" \
		"Leave browser out of --toolchain. If you trust the image with a network, name it with --image."
	refuse "cannot install Debian's package chromium-headless-shell in the image" \
		"Check that the image is Debian 12 or later and that apt reaches its mirror, or leave browser out of --toolchain."
fi

own=/opt/forge/tools/browser
mkdir -p $own/path $own/chromium $own/ffmpeg $own/other /opt/google/chrome
install -m 755 "$build/chromium.sh" $own/path/chromium
for name in chromium-browser google-chrome; do ln -s chromium $own/path/$name; done
# Both libraries look here for the channel "chrome".
[ -e /opt/google/chrome/chrome ] || ln -s $own/path/chromium /opt/google/chrome/chrome

# Playwright has no setting for a browser's path. Each release looks in folders such as chromium-1260, under one of these names.
for folder in chrome-linux chrome-linux64 chrome-linux-arm64 chrome-headless-shell-linux64 chrome-headless-shell-linux-arm64; do
	mkdir $own/chromium/$folder
	for name in chrome headless_shell chrome-headless-shell; do ln -s $own/path/chromium $own/chromium/$folder/$name; done
done
cat >$own/ffmpeg/ffmpeg-linux <<'END'
#!/bin/sh
command -v ffmpeg >/dev/null && exec ffmpeg "$@"
echo "forge: recording a video needs a session with --package ffmpeg." >&2
exit 1
END
# A bare `playwright install` asks for Firefox and WebKit too. It passes, and their launch says what is wrong.
cat >$own/other/pw_run.sh <<'END'
#!/bin/sh
echo "forge: this sandbox's only browser is Chromium. Run that project alone, as with --project=chromium." >&2
exit 1
END
chmod 755 $own/ffmpeg/ffmpeg-linux $own/other/pw_run.sh
mkdir $own/other/firefox
ln -s ../pw_run.sh $own/other/firefox/firefox
# Playwright would look for the libraries of its own builds once the second mark is a month old.
for folder in chromium ffmpeg other; do
	touch -d 2100-01-01 $own/$folder/INSTALLATION_COMPLETE $own/$folder/DEPENDENCIES_VALIDATED
done

# `playwright install` takes a lock among those folders, so they must be in the home folder.
# The revisions run from Playwright 1.30 to some years past 1.66.
mkdir -p $own/home/.cache/ms-playwright
revisions() {
	for revision in $(seq "$2" "$3"); do ln -s "$own/$4" "$own/home/.cache/ms-playwright/$1-$revision"; done
}
revisions chromium 1045 1450 chromium
revisions chromium_headless_shell 1146 1450 chromium
revisions ffmpeg 1008 1030 ffmpeg
revisions firefox 1372 1800 other
revisions webkit 1767 2900 other
