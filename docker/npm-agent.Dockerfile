# An agent that npm ships as one native program. Node is needed only to install it.
ARG PARENT
FROM ${PARENT} AS install
COPY extra-ca.pem /usr/local/share/ca-certificates/forge-extra.crt
RUN set -eu; \
    cat /usr/local/share/ca-certificates/forge-extra.crt >> /etc/ssl/certs/ca-certificates.crt; \
    cp /etc/ssl/certs/ca-certificates.crt /tmp/ca.pem; \
    apt-get update -o APT::Update::Error-Mode=any; \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nodejs npm
ARG PACKAGE
ARG PROGRAM
RUN set -eu; \
    NODE_EXTRA_CA_CERTS=/tmp/ca.pem npm install --global --prefix /tmp/agent --no-audit --no-fund "${PACKAGE}"; \
    mkdir /out; \
    cp --dereference "/tmp/agent/bin/${PROGRAM}" /out/; \
    "/out/${PROGRAM}" --version

FROM ${PARENT}
COPY --from=install /out/ /usr/local/bin/
