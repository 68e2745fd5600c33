# Runs an agent's own script, and puts the programs that it installs ahead of all that a session may install.
touch "$HOME/before"
(. "$build/install.sh")
mkdir -p /opt/forge/bin
for program in $(find /opt/forge/tools/*/bin/ /usr/local/bin -maxdepth 1 ! -type d -newer "$HOME/before" 2>/dev/null); do
	[ -e "/opt/forge/bin/${program##*/}" ] || ln -s "$program" /opt/forge/bin/
done
