exec redis-server --bind 127.0.0.1 --dir /data --save ''
