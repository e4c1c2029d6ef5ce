<?xml version="1.0"?>
<package format="3">
  <name>quake_drivers</name>
  <version>0.1.0</version>
  <description>Wire protocols and a node for each device of the rig.</description>
  <maintainer email="maintainers@quake.example">quake maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>quake_control</exec_depend>
  <exec_depend>quake_description</exec_depend>
  <exec_depend>quake_graph</exec_depend>
  <exec_depend>quake_interfaces</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>python3-can</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-pymodbus</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <!-- From requirements/python.txt: canopen. -->

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
