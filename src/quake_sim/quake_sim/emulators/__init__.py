"""Devices that speak their wire protocols on pseudo-terminals and loopback TCP.

They are written from the makers' layouts, and share no code with the drivers.
"""
