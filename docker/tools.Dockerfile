# What every sandbox has. PARENT is the base image, or any other that the user names.
ARG PARENT
FROM ${PARENT}
USER root
SHELL ["/bin/sh", "-c"]
COPY extra-ca.pem online.sh step.sh /tmp/forge-build/
RUN ["/bin/sh", "/tmp/forge-build/online.sh"]
ENV HOME=/home/agent USER=agent SHELL=/bin/bash LANG=C.UTF-8
