# For cgo, native Node and Python modules, and Rust's linker.
{ have g++ && have make; } || install_debian g++ libc6-dev make pkg-config
