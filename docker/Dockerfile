FROM ros:jazzy-ros-base AS rig

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*
# The image's own user has the id 1000, which most computers' first user has too.
RUN usermod --append --groups dialout ubuntu && install -d -o ubuntu /opt/quake /work
COPY --chown=ubuntu . /opt/quake
USER ubuntu
# The first run builds the workspace and compiles the inner loops.
RUN /ros_entrypoint.sh /opt/quake/quake play sine-beat-x --headless --out /tmp/first \
    && rm -r /tmp/first

WORKDIR /work
# For shells opened with `docker exec`. The entry point keeps its own command on loopback.
ENV ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
ENTRYPOINT ["/ros_entrypoint.sh", "/opt/quake/scripts/env"]
CMD ["/opt/quake/quake", "console"]

FROM rig AS rviz

USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends ros-jazzy-rviz2 \
    && rm -rf /var/lib/apt/lists/*
USER ubuntu
CMD ["rviz2", "-d", "/opt/quake/src/quake_description/rviz/rig.rviz"]
