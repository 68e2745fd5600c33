# The guest goes on last, so that a new version of forge rebuilds only this layer.
ARG PARENT
FROM ${PARENT}
COPY forge-guest /usr/local/bin/forge-guest
RUN ln -sf forge-guest /usr/local/bin/gh
USER 1000:1000
WORKDIR /home/agent
