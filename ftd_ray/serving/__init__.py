"""The HTTP API and the pages: for one run on Ray Serve, and for a folder in the workbench."""
