mkdir -p /opt/forge/bin
ln -s "$PREFIX/bin/$PROGRAM" /opt/forge/bin/
"/opt/forge/bin/$PROGRAM" --version || refuse "$PROGRAM cannot run on this image" "Use one that has glibc."
