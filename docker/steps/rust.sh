# Debian keeps a recent Rust under these names, where the release's own has grown old.
have cargo || install_debian cargo-web rustc-web rustfmt-web rust-web-clippy || install_debian cargo rustc rustfmt rust-clippy
cargo --version
