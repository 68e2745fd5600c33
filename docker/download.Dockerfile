# Downloads one tool into PREFIX, from where layer.Dockerfile copies it onto any image.
ARG PARENT
FROM ${PARENT}
COPY . /tmp/forge-build/
RUN ["/bin/sh", "/tmp/forge-build/run.sh"]
