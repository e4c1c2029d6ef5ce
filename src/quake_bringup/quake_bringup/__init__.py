"""Launch files, command line, recorder and reports."""
