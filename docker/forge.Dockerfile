# The bundled forge. PARENT is the rootless Gitea image.
ARG PARENT
FROM ${PARENT}
COPY forge-guest /usr/local/bin/forge-guest
COPY app.ini /usr/share/forge/app.ini
ENV TMPDIR=/tmp
