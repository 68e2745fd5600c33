# The data goes with the sandbox, so nothing is synced. Any password will do.
initdb --pgdata /data/postgres --username postgres --auth trust --encoding UTF8 --locale C.UTF-8 --no-sync
echo 'CREATE DATABASE app' | postgres --single -D /data/postgres -F postgres >/dev/null
exec postgres -D /data/postgres -F -h localhost -k /tmp
