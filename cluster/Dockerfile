# One image for every node. From the project's root:
#   docker build -f cluster/Dockerfile -t YOUR_REGISTRY/ftd-ray:0.3.0 .
# Ray's image has what the launcher and KubeRay expect; torch brings its own CUDA libraries.
FROM rayproject/ray:2.61.0-py311

USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o ray /home/ray/ftd
USER ray

WORKDIR /home/ray/ftd
COPY --chown=ray pyproject.toml constraints.txt README.md ./
COPY --chown=ray ftd_ray ftd_ray
# The head's autoscaler needs the cloud libraries. The last line refuses a torch without CUDA.
RUN pip install --no-cache-dir --constraint constraints.txt ".[cloud]" \
    && rm -rf ftd_ray build ./*.egg-info \
    && python -c "import torch; assert torch.version.cuda, torch.__version__"
COPY --chown=ray jobs jobs

ENV RAY_USAGE_STATS_ENABLED=0
