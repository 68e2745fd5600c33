# Makes a service of PARENT, and runs none of its code. This is a Go template.
ARG PARENT
FROM ${PARENT} AS image
# COPY fails on a folder that is not there.
ADD forge-folders.tar /
FROM ${PARENT}
# A mount hides what the image has in a folder, so the guest fills each from this copy.
{{range .Seeded}}COPY --from=image --chown=1000:1000 ["{{.}}", "/.forge-seeds{{.}}"]
{{end}}
# The guest, and links for the repository's files. Unlike COPY, an archive replaces a link that the image has in their place.
ADD forge-root.tar /
HEALTHCHECK NONE
WORKDIR /
USER 0:0
RUN ["/.forge-guest", "adapt-image"]
USER 1000:1000
