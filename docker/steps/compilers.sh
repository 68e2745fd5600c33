# For C and C++, cgo, Rust's linker, and the native modules of Node, Python and Ruby.
{ have g++ && have make && have pkg-config; } || install_debian g++ libc6-dev make pkg-config
