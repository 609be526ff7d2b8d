"""A run's models over HTTP, on Ray Serve. `app.build` is the application."""
