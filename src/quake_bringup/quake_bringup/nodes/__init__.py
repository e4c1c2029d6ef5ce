"""Bringing a rig's nodes up without `launch`."""
