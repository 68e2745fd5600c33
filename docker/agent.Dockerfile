# An agent that is native programs is downloaded once, into AGENT, and copied from there onto any image.
ARG AGENT
ARG PARENT
FROM ${AGENT} AS agent
FROM ${PARENT}
COPY --from=agent /opt/forge/bin /opt/forge/bin
ARG PROGRAM
RUN export HOME=/tmp/forge-build; mkdir $HOME; \
    "/opt/forge/bin/${PROGRAM}" --version || { echo "${PROGRAM} cannot run on this image. Use one that has glibc." >&2; exit 1; }; \
    rm -rf $HOME
