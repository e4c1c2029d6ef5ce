<?xml version="1.0"?>
<package format="3">
  <name>quake_seismic</name>
  <version>0.1.0</version>
  <description>Record readers, conditioning, spectra, intensity and fidelity scores.</description>
  <maintainer email="maintainers@quake.example">quake maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>quake_description</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-openpyxl</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <!-- From requirements/python.txt: obspy. -->

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
