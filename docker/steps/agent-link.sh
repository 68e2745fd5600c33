mkdir -p /opt/forge/agent/path
ln -s "$PREFIX/bin/$PROGRAM" /opt/forge/agent/path/
"/opt/forge/agent/path/$PROGRAM" --version || refuse "$PROGRAM cannot run on this image" "Use one that has glibc."
