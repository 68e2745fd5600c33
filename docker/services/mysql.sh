# The data is in memory, so the logs that only serve a recovery are small or off.
set -- --no-defaults --datadir=/data/mysql --skip-log-bin --innodb-doublewrite=0 --innodb-use-native-aio=0 --performance-schema=0
mysqld "$@" --initialize-insecure
echo 'CREATE DATABASE app;' >/data/first.sql
exec mysqld "$@" --init-file=/data/first.sql --bind-address=127.0.0.1 --socket=/tmp/mysql.sock --mysqlx=0
