# From the root of the repository:
#
#   docker build -f docker/Dockerfile -t skysift .
#   docker build -f docker/Dockerfile -t skysift-cpu --build-arg BACKEND=cpu .

# cuda or cpu.
ARG BACKEND=cuda
# Debian or Ubuntu. The program is both built and run on it.
ARG BASE=debian:12-slim
# Any image that has /usr/local/cuda. It is only lent to the build, since the CUDA runtime is linked statically.
ARG CUDA_TOOLKIT=nvidia/cuda:13.0.1-devel-ubuntu22.04

FROM ${CUDA_TOOLKIT} AS toolkit

FROM ${BASE} AS tools
WORKDIR /src
COPY scripts/setup.sh scripts/
RUN bash -ec 'source scripts/setup.sh; install_build_packages ccache'
ENV CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache CCACHE_DIR=/ccache

FROM tools AS build-cpu
COPY . .
RUN --mount=type=cache,target=/ccache scripts/package.sh -DSKYSIFT_CUDA=OFF

FROM tools AS build-cuda
COPY --from=toolkit /usr/local/cuda/ /usr/local/cuda/
COPY . .
# Fewer build sooner: 90-real is for Hopper alone. Empty means all that skysift supports.
ARG CUDA_ARCHITECTURES=""
# Without the first command, a wrong toolkit would quietly give an image for the CPU.
RUN --mount=type=cache,target=/ccache \
    /usr/local/cuda/bin/nvcc --version | grep -E 'release (1[2-9]|[2-9][0-9])' \
    && scripts/package.sh ${CUDA_ARCHITECTURES:+"-DCMAKE_CUDA_ARCHITECTURES=$CUDA_ARCHITECTURES"}

FROM build-${BACKEND} AS build

# The Debian package alone, for --target package --output DIR.
FROM scratch AS package
COPY --from=build /src/build/*.deb /

FROM ${BASE}
# Copied, since podman's cache does not notice a change in what is only mounted.
COPY --from=package / /package/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /package/*.deb \
    && apt-get clean && rm -rf /package /var/lib/apt/lists/* \
    && install --directory --owner=65532 --group=65532 /data/in /data/out
COPY docker/health.sh /usr/local/bin/skysift-health

LABEL org.opencontainers.image.title=skysift
# NVDEC and NVENC need `video`. NVIDIA_VISIBLE_DEVICES stays unset, so that a container gets only the cards it asks for.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video CUDA_CACHE_PATH=/tmp/cuda-cache
USER 65532:65532
WORKDIR /data/out
EXPOSE 5555 8080
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["skysift-health"]
ENTRYPOINT ["/usr/bin/skysift"]
CMD ["run", "features", "/data/in", "--watch", "--out", "/data/out", "--http", "0.0.0.0:8080"]
