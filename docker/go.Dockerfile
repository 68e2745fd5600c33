# go/ is an official release, which the user's own Go has downloaded and verified.
ARG PARENT
FROM ${PARENT}
COPY go /opt/forge/go
ENV PATH=/opt/forge/go/bin:${PATH} GOROOT=
