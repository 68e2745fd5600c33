# Adds to PARENT a downloaded prefix, variables, the work of a script, or some of these. This is a Go template.
ARG PARENT
{{if .Source}}FROM {{.Source}} AS source{{end}}
FROM ${PARENT}
{{if .Source}}COPY --from=source {{.Prefix}} {{.Prefix}}{{end}}
{{if .Env}}ENV {{.Env}}{{end}}
{{if .Runs}}
COPY . /tmp/forge-build/
RUN ["/bin/sh", "/tmp/forge-build/run.sh"]
{{end}}
