install_conda ruby 2
expose ruby
# Gems are built with the system's compilers, not conda's, and their programs do not lie beside ruby.
sed -i -E -e 's#"([^" ]*/)?[a-z0-9_]+-conda[a-z0-9_]*-linux-gnu-#"#' -e 's#("LIBRUBY_RELATIVE"\] = )"yes"#\1"no"#' \
	"$PREFIX"/lib/ruby/*/*/rbconfig.rb
# It would keep gems in the prefix, which is read-only.
rm -f "$PREFIX/etc/gemrc"
