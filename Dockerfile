# docker build --tag levee .
# docker run --publish 8080:8080 levee --origin http://app:3000

FROM debian:bookworm-slim AS build
WORKDIR /src
# The tools come first, so that a change to the sources does not install them again.
COPY scripts/common.sh scripts/packages.sh scripts/
RUN bash -c 'source scripts/common.sh && install_missing ca-certificates "${deb_packages[@]}"' scripts/common.sh
# Debian has neither GCC 16 nor CMake 4.4. This g++ is to use Debian's headers and libraries, not its own.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN micromamba create --yes --quiet --channel conda-forge --prefix /opt/cmake cmake=4.4 \
    && micromamba create --yes --quiet --channel conda-forge --prefix /opt/gcc gxx=16 \
    && micromamba clean --yes --all && rm /opt/gcc/lib/libz.* /opt/gcc/lib/libzstd.* \
    && ln --symbolic /opt/cmake/bin/cmake /opt/cmake/bin/cpack /usr/local/bin/
COPY . .
RUN arch=$(dpkg-architecture --query DEB_HOST_MULTIARCH) \
    && CXX=/opt/gcc/bin/g++ CXXFLAGS="--sysroot=/ -B/usr/lib/$arch -idirafter /usr/include/$arch" scripts/package

FROM debian:bookworm-slim
COPY --from=build /src/build/*.deb /tmp/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /tmp/*.deb \
    && apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/*.deb

# A number, or Kubernetes cannot tell that it is not root.
USER 65534:65534
EXPOSE 8080
# Bash is there already, and curl would bring a dozen libraries.
HEALTHCHECK --interval=10s --timeout=3s CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/8080 \
    && printf 'GET /.levee/health HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^HTTP/1.. 200' <&3"]
# The default address is loopback, which nothing outside a container can reach.
ENTRYPOINT ["levee", "--listen", ":8080"]
CMD ["--config", "/etc/levee/levee.yaml"]
