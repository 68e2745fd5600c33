# What every sandbox has. PARENT is the base image, or any other that the user names. This is a Go template.
ARG PARENT
{{if .Source}}FROM {{.Source}} AS source{{end}}
FROM ${PARENT}
USER root
SHELL ["/bin/sh", "-c"]
{{if .Source}}COPY --from=source {{.Prefix}} {{.Prefix}}{{end}}
ENV HOME=/home/agent USER=agent SHELL=/bin/bash LANG=C.UTF-8 {{.Env}}
COPY . /tmp/forge-build/
RUN ["/bin/sh", "/tmp/forge-build/run.sh"]
