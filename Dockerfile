ARG BASE_IMAGE=python:3.14-slim

FROM ${BASE_IMAGE} AS build
# "postgres,celery" for several machines.
ARG EXTRAS=""
RUN python3 -m venv /opt/riskserve
WORKDIR /source
COPY . .
RUN /opt/riskserve/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin riskserve \
    && install --directory --owner riskserve --group riskserve --mode 0700 /data /backups
COPY --from=build /opt/riskserve /opt/riskserve
ENV PATH=/opt/riskserve/bin:$PATH RISKSERVE_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s CMD ["python", "-c", \
    "import httpx; httpx.get('http://127.0.0.1:8000/ready?for=predictions', trust_env=False).raise_for_status()"]
ENTRYPOINT ["riskserve"]
CMD ["serve", "--host", "0.0.0.0"]
