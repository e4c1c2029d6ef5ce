<?xml version="1.0"?>
<package format="3">
  <name>quake_control</name>
  <version>0.1.0</version>
  <description>Kinematics, tension distribution, dynamics, control laws, limits and learning.</description>
  <maintainer email="maintainers@quake.example">quake maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>quake_description</exec_depend>
  <exec_depend>quake_graph</exec_depend>
  <exec_depend>quake_interfaces</exec_depend>
  <exec_depend>quake_seismic</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
