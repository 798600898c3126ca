# From the top of a clone: docker build -f docs/deploy/Dockerfile -t paperclip .
FROM python:3.13-slim-trixie

# pg_dump and psql are for backups of an external database, and git with its helpers is for agents' workspaces.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git git-lfs openssh-client postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 paperclip \
    && install -d -o paperclip -g paperclip -m 700 /data

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt "/src[s3]"

USER paperclip
WORKDIR /home/paperclip
ENV PAPERCLIP_DATA_DIR=/data PAPERCLIP_CACHE_DIR=/data/cache PAPERCLIP_LOG_FORMAT=json
VOLUME /data
EXPOSE 3100
ENTRYPOINT ["paperclip"]
CMD ["up", "--host", "0.0.0.0"]
