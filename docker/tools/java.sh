install_conda openjdk 1
expose openjdk
# Before 11 the JDK is the prefix itself.
[ -d "$PREFIX/lib/jvm" ] || ln -s .. "$PREFIX/lib/jvm"
