# An image whose kernels are compiled already. It has not been built.
FROM python:3.12-slim
COPY pyproject.toml README.md /src/
COPY streamsim /src/streamsim
COPY connectors /src/connectors
RUN pip install --no-cache-dir "/src[avro,protobuf,web]" && streamsim warm-up
ENTRYPOINT ["streamsim"]
