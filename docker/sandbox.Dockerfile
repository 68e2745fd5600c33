# The guest goes on last, so that a new version of forge rebuilds only this layer.
ARG PARENT
FROM ${PARENT}
COPY forge-guest /usr/local/bin/forge-guest
# Only the home folder can be written to, so that is where tools install, whatever the image says.
ENV GOPATH=/home/agent/.go CARGO_HOME=/home/agent/.cargo PIP_BREAK_SYSTEM_PACKAGES=1 \
    PATH=/opt/forge/bin:${PATH}:/home/agent/.local/bin:/home/agent/.go/bin:/home/agent/.cargo/bin
# A login shell resets PATH, and some agents run every command in one. nvm turns itself off where npm has a prefix.
RUN set -eu; \
    mkdir -p /opt/forge/bin /etc/profile.d; \
    ln -sf /usr/local/bin/forge-guest /opt/forge/bin/gh; \
    [ -n "${NVM_DIR:-}" ] || { echo prefix=/home/agent/.local >> /home/agent/.npmrc; chown 1000:1000 /home/agent/.npmrc; }; \
    bash -c 'printf "export PATH=%q\n" "$PATH"' > /etc/profile.d/00-forge-path.sh
HEALTHCHECK NONE
USER 1000:1000
WORKDIR /home/agent
