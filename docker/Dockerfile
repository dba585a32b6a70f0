# One image for the command line and for every service of compose.yaml. Build it from the repository's root:
#   docker build -f docker/Dockerfile -t iuq .
FROM python:3.11-slim

# For a GPU, build with --build-arg TORCH_INDEX=https://pypi.org/simple.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-cache-dir --no-deps --index-url "$TORCH_INDEX" torch

COPY . /src
RUN pip install --no-cache-dir '/src[postgres,dask]' && rm -rf /src

# The owner of your studies' folder, so that results can be written there.
ARG IUQ_UID=1000
RUN useradd --create-home --uid "$IUQ_UID" iuq \
    && install -d -o iuq /studies /var/lib/iuq /var/lib/iuq/dagster /var/lib/mlflow
USER iuq
WORKDIR /studies

ENV IUQ_HOME=/var/lib/iuq
CMD ["iuq", "--help"]
