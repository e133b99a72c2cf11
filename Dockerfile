FROM python:3.11-slim-bookworm

ENV PYTHONUNBUFFERED=1 PIP_DISABLE_PIP_VERSION_CHECK=1 TAURHO_STORE=/data
# LightGBM needs OpenMP. Debian keeps only a package's latest version, so it cannot be pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY requirements.lock ./
RUN pip install --no-cache-dir --requirement requirements.lock
COPY pyproject.toml README.md ./
COPY app app
COPY migrations migrations
RUN pip install --no-cache-dir --no-deps . \
    && useradd --create-home --uid 10001 taurho \
    && install --directory --owner taurho --group taurho --mode 700 /data

USER 10001
WORKDIR /home/taurho
# Fills numba's cache in this user's home, so that a worker starts without compiling.
RUN python -c "import app.transfer.preload"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=5s --start-period=90s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/health/ready')"]
CMD ["taurho", "serve", "--host", "0.0.0.0"]
