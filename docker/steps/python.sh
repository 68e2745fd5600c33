python3 -c 'import ensurepip' 2>/dev/null || install_debian python-is-python3 python3-dev python3-pip python3-venv
python3 --version
