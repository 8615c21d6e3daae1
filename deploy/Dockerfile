# From the repository's root: docker build -f deploy/Dockerfile -t print-inspector .
# torch's wheels bring their CUDA libraries, so the one image serves every process.
FROM python:3.11-slim-bookworm
COPY pyproject.toml README.md /source/
COPY acquisition /source/acquisition
COPY inspector /source/inspector
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --uid 1000 inspector && install -d -o inspector /line /cache
ENV NUMBA_CACHE_DIR=/cache/numba HF_HOME=/cache/huggingface
USER 1000
WORKDIR /line
ENTRYPOINT ["inspector"]
