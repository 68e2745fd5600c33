# The guest goes on last, so that a new version of forge rebuilds only this layer.
ARG PARENT
FROM ${PARENT}
COPY forge-guest /usr/local/bin/forge-guest
# Only the home folder can be written to, so that is where tools install, whatever the image says.
# A built-in agent comes first, where a check can take it off. /opt/forge/bin has only gh, uv and an agent of the user's own.
# The project's own programs come next, then what a session installs.
ENV GOPATH=/home/agent/.go CARGO_HOME=/home/agent/.cargo PIP_BREAK_SYSTEM_PACKAGES=1 POETRY_VIRTUALENVS_IN_PROJECT=true \
    PATH=/opt/forge/agent/path:/opt/forge/bin:/home/agent/.forge/venv/bin:/home/agent/.local/bin:/home/agent/.go/bin:/home/agent/.cargo/bin:/home/agent/.gem/bin:${PATH}
# A login shell resets PATH, and some agents run every command in one. Debian's .profile then puts ~/.local/bin first.
# A project's environment may hold an older uv, which cannot read the cache that forge's has left.
# nvm turns itself off where npm has a prefix.
RUN set -eu; \
    mkdir -p /opt/forge/bin /etc/profile.d; \
    ln -sf /usr/local/bin/forge-guest /opt/forge/bin/gh; \
    [ ! -e /opt/forge/tools/uv/path/uv ] || ln -sf /opt/forge/tools/uv/path/uv /opt/forge/bin/uv; \
    for files in /opt/forge/tools/*/home; do [ ! -d "$files" ] || cp -RP "$files/." /home/agent; done; \
    [ -n "${NVM_DIR:-}" ] || echo prefix=/home/agent/.local >> /home/agent/.npmrc; \
    agent='${FORGE_AGENT_PATH-/opt/forge/agent/path:}'; \
    bash -c 'printf "export PATH=%s%q\n" "$0" "${PATH#*:}"' "$agent" > /etc/profile.d/00-forge-path.sh; \
    echo "PATH=$agent"'/opt/forge/bin:/home/agent/.forge/venv/bin:$PATH' >> /home/agent/.profile; \
    chown -hR 1000:1000 /home/agent
HEALTHCHECK NONE
USER 1000:1000
WORKDIR /home/agent
