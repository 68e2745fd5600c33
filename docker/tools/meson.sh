install_conda meson 1 ninja
expose meson ninja
