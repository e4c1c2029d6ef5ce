# docker compose -f docker/compose.yaml --profile twin up      (or real; add --profile rviz)
# The console is then at http://127.0.0.1:8770. Nothing moves until it is armed there.
name: quake

x-common: &common
  build: {context: .., dockerfile: docker/Dockerfile, target: rig}
  # DDS finds the other containers over loopback and shared memory.
  network_mode: host
  ipc: host
  init: true
  stop_signal: SIGINT
  stop_grace_period: 20s
  volumes: ["work:/work"]

services:
  twin:
    <<: *common
    profiles: [twin]
    command: [ros2, launch, quake_bringup, rig.launch.py]

  real:
    <<: *common
    profiles: [real]
    command:
      - ros2
      - launch
      - quake_bringup
      - rig.launch.py
      - hardware:=real
      - rig:=/etc/quake/rig.yaml
      - drive_mode:=${QUAKE_DRIVE_MODE:-speed}
      - occupant:=${QUAKE_OCCUPANT:-unstated}
    volumes:
      - work:/work
      - {type: bind, source: "${QUAKE_RIG:-./rig.yaml}", target: /etc/quake/rig.yaml, read_only: true}
    ulimits: {rtprio: 10, nice: 30}  # lets the control loop run in real time
    devices:  # the names of udev/99-quake.rules; add /dev/quake/can for torque mode
      - /dev/quake/winch1
      - /dev/quake/winch2
      - /dev/quake/winch3
      - /dev/quake/winch4
      - /dev/quake/screw1
      - /dev/quake/screw2
      - /dev/quake/screw3
      - /dev/quake/screw4
      - /dev/quake/wires
      - /dev/quake/io
      - /dev/quake/imu

  console:
    <<: *common
    profiles: [twin, real]
    command: [/opt/quake/quake, console, --attach]
    # The player reads the console's uploads by their path, so both mount /work.

  rviz:
    <<: *common
    profiles: [rviz]
    build: {context: .., dockerfile: docker/Dockerfile, target: rviz}
    environment: [DISPLAY]
    volumes: ["/tmp/.X11-unix:/tmp/.X11-unix:ro"]

volumes:
  work:
