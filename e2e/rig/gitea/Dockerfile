# Stands in for Gitea's rootless image where that cannot be pulled: the same
# user, paths, volumes and variables, but on Debian and with no set-up script.
ARG BASE
FROM $BASE

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends bash ca-certificates curl git \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 1000 git \
 && useradd --uid 1000 --gid 1000 --home-dir /var/lib/gitea/git --shell /bin/bash git \
 && install -d -o git -g git /var/lib/gitea /etc/gitea

COPY gitea /app/gitea/gitea
COPY wrapper /usr/local/bin/gitea

ENV GITEA_WORK_DIR=/var/lib/gitea \
    GITEA_CUSTOM=/var/lib/gitea/custom \
    GITEA_TEMP=/tmp/gitea \
    TMPDIR=/tmp/gitea \
    GITEA_APP_INI=/etc/gitea/app.ini \
    HOME=/var/lib/gitea/git
USER 1000:1000
VOLUME ["/var/lib/gitea", "/etc/gitea"]
WORKDIR /var/lib/gitea
CMD ["gitea", "web"]
