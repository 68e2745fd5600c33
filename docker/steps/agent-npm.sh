# Takes one native program out of an npm package, so that the agent brings no Node into a project's toolchain.
npm install --global --prefix "$HOME/npm" --no-audit --no-fund "$PACKAGE"
mkdir -p "$PREFIX/bin"
cp --dereference "$HOME"/npm/$PATTERN "$PREFIX/bin/$PROGRAM"
