FROM python:3.15-slim

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home flockgraph \
    && install -d -o flockgraph -g flockgraph -m 700 /study

# `s3,text` adds the text models, and `auto` or a CUDA version PyTorch's GPU build.
ARG EXTRAS=s3
ARG UV_TORCH_BACKEND=cpu
COPY . /source
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode "/source[${EXTRAS}]"

USER flockgraph
# The installed code is read-only, so what numba compiles and Hugging Face fetches goes here.
ENV FLOCKGRAPH_HOME=/study NUMBA_CACHE_DIR=/study/cache/numba HF_HOME=/study/cache/huggingface
WORKDIR /study
VOLUME /study
EXPOSE 8000
CMD ["flockgraph", "up", "--only", "web", "--bind", "0.0.0.0:8000"]
