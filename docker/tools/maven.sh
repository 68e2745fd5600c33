# It runs on the project's Java.
install_conda maven 1 --no-deps
expose maven
