"""The twin of a Stewart-Gough platform, in MuJoCo."""
