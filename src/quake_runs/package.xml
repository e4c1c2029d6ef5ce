<?xml version="1.0"?>
<package format="3">
  <name>quake_runs</name>
  <version>0.1.0</version>
  <description>A run from its request to its outcome; run folders, bags and reports.</description>
  <maintainer email="maintainers@quake.example">quake maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>quake_control</exec_depend>
  <exec_depend>quake_description</exec_depend>
  <exec_depend>quake_graph</exec_depend>
  <exec_depend>quake_interfaces</exec_depend>
  <exec_depend>quake_seismic</exec_depend>
  <exec_depend>quake_sim</exec_depend>
  <exec_depend>quake_vision</exec_depend>
  <exec_depend>action_msgs</exec_depend>
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend version_gte="7.1.4">rclpy</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <!-- From requirements/python.txt: mcap, rosbags. -->

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
