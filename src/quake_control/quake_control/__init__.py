"""Kinematics, tension distribution, dynamics, control laws, limits and learning."""
