install_conda python 2 pip
expose python pip
# conda's linker cannot read a recent system's libraries.
rm -f "$PREFIX/compiler_compat/ld" "$PREFIX/share/python_compiler_compat/ld"
