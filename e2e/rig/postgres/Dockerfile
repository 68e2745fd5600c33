# Stands in for the official Postgres image, with its variables, folders and owners, where that cannot be pulled.
ARG BASE
FROM ${BASE}
RUN mkdir -p /etc/postgresql-common /usr/share/man/man1 /usr/share/man/man7 /docker-entrypoint-initdb.d && \
    echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends -o Dpkg::Options::=--force-confold postgresql-17 libnss-wrapper && \
    rm -rf /var/lib/apt/lists/* /usr/lib/*/libLLVM* /usr/lib/*/libz3* /usr/lib/postgresql/17/lib/bitcode /usr/lib/postgresql/17/lib/llvmjit* && \
    install -d -o postgres -g postgres -m 1777 /var/lib/postgresql/data /run/postgresql
COPY entrypoint /usr/local/bin/
ENV PGDATA=/var/lib/postgresql/data PATH=/usr/lib/postgresql/17/bin:${PATH} LANG=C.UTF-8
VOLUME /var/lib/postgresql/data
EXPOSE 5432
ENTRYPOINT ["entrypoint"]
CMD ["postgres"]
