<?xml version="1.0"?>
<package format="3">
  <name>quake_description</name>
  <version>0.1.0</version>
  <description>Rig files, their typed loader, and the URDF and RViz layout made from them.</description>
  <maintainer email="maintainers@quake.example">quake maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
