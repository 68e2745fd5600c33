# Runs one script as root, with a network. The script is one of steps/, or an agent's own.
ARG PARENT
FROM ${PARENT}
COPY extra-ca.pem online.sh step.sh /tmp/forge-build/
RUN ["/bin/sh", "/tmp/forge-build/online.sh"]
