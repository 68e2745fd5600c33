# From version 2 on, Yarn is another package.
case $VERSION in
[01] | [01].*) install_npm yarn ;;
*) install_npm @yarnpkg/cli-dist ;;
esac
