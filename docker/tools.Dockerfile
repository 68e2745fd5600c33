# What every sandbox has. PARENT is Debian, or an image that has its package manager.
ARG PARENT
FROM ${PARENT}
USER root

# extra-ca.pem holds the user's own certificate authorities, and is empty for most.
COPY extra-ca.pem /tmp/extra-ca.pem
RUN set -eu; \
    if [ -s /tmp/extra-ca.pem ]; then \
        echo 'Acquire::https::CaInfo "/tmp/extra-ca.pem";' > /etc/apt/apt.conf.d/99forge-ca; \
    fi; \
    apt-get update -o APT::Update::Error-Mode=any; \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash ca-certificates curl git less procps ripgrep; \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /etc/apt/apt.conf.d/99forge-ca /tmp/extra-ca.pem

# A new volume takes its owner from the folder that it is mounted on.
RUN set -eu; \
    groupadd --non-unique --gid 1000 agent; \
    useradd --non-unique --uid 1000 --gid 1000 --shell /bin/bash --create-home agent
ENV HOME=/home/agent USER=agent SHELL=/bin/bash LANG=C.UTF-8
