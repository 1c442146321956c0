FROM python:3.11-slim

WORKDIR /usr/src/selfmodel
COPY requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY . ./
RUN pip install --no-cache-dir --no-deps .

RUN useradd --uid 10001 --user-group --create-home --home-dir /var/lib/selfmodel selfmodel
USER 10001
WORKDIR /var/lib/selfmodel
VOLUME /var/lib/selfmodel
ENV SELFMODEL_DATA_DIR=/var/lib/selfmodel SELFMODEL_PORT=8000

EXPOSE 8000
# The first start after an upgrade migrates before it answers.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
    CMD python -c "import http.client as http; server = http.HTTPConnection('127.0.0.1', $SELFMODEL_PORT); server.request('GET', '/v1/health?writes=false'); raise SystemExit(server.getresponse().status != 200)"
CMD ["sh", "-c", "exec selfmodel-server serve --host 0.0.0.0 --port $SELFMODEL_PORT"]
