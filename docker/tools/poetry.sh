install_conda poetry 1
expose poetry
