# The bundled forge. PARENT is the rootless Gitea image.
ARG PARENT
FROM ${PARENT}
COPY forge-guest /usr/local/bin/forge-guest
COPY app.ini /usr/share/forge/app.ini
COPY compact.sh /usr/share/forge/compact
COPY receive-hook.sh /usr/share/forge/hooks/pre-receive
COPY receive-hook.sh /usr/share/forge/hooks/update
COPY receive-hook.sh /usr/share/forge/hooks/post-receive
ENV TMPDIR=/tmp
USER root
RUN install -d -o 1000 -g 1000 /usr/share/forge/custom
USER 1000:1000
ENV GITEA_CUSTOM=/usr/share/forge/custom
COPY page /usr/share/forge/page
# The relay takes only the scripts and slots that repeat its mark for that request, and only the templates can.
# They find the request in one of three places: Forgejo's, that of Gitea after 1.25, and that of 1.25.
RUN work=$(mktemp -d) && cd "$GITEA_CUSTOM" && touch "$work/app.ini" \
 && gitea --config "$work/app.ini" --work-path "$work" embedded extract --destination . \
      'templates/base/**' 'templates/repo/**' 'templates/shared/**' >/dev/null \
 && cd templates && sh /usr/share/forge/page/edit.sh "$(gitea --version)" \
 && find . -type f -exec sed -i -E \
      's/<(script|forge-slot)/& data-forge-mark="{{(or ctx.Context.Req ctx._req ctx._ctx.Req).Header.Get `X-Forge-Mark`}}"/g' {} + \
 && rm -r "$work"
