# It runs on the project's Java.
install_conda gradle 1 --no-deps
expose gradle
