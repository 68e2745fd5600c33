install_conda uv 1
expose uv
