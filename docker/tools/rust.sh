list_versions rust
choose 2
# Its dependencies are conda's C compiler, and the system's links as well.
create --no-deps "rust==$version" "rust-std-$(uname -m)-unknown-linux-gnu==$version"
expose rust
