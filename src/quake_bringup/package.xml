<?xml version="1.0"?>
<package format="3">
  <name>quake_bringup</name>
  <version>0.1.0</version>
  <description>The command line, the launch files and the list of nodes.</description>
  <maintainer email="maintainers@quake.example">quake maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>quake_console</exec_depend>
  <exec_depend>quake_control</exec_depend>
  <exec_depend>quake_description</exec_depend>
  <exec_depend>quake_drivers</exec_depend>
  <exec_depend>quake_graph</exec_depend>
  <exec_depend>quake_runs</exec_depend>
  <exec_depend>quake_seismic</exec_depend>
  <exec_depend>quake_sim</exec_depend>
  <exec_depend>quake_vision</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <test_depend>launch_pytest</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
