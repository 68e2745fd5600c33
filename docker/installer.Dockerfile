# Where every download runs. PARENT is always forge's own base, and no sandbox is built on this image.
ARG MICROMAMBA
ARG PARENT
FROM ${MICROMAMBA} AS forge-micromamba
FROM ${PARENT}
COPY --from=forge-micromamba /bin/micromamba /usr/local/bin/micromamba
