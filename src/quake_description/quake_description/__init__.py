"""Rig files, their typed loader, and the URDF and RViz layout made from them."""
