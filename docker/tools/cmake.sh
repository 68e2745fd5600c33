install_conda cmake 1 ninja
expose cmake ninja
# CMake looks for a project's libraries in its own prefix too.
rm -rf "$PREFIX/include" "$PREFIX/lib/cmake" "$PREFIX/lib/pkgconfig" "$PREFIX"/lib/*.a
find "$PREFIX/lib" -maxdepth 1 -name '*.so' -type l -delete
