"""One module a format, each with `matches`, `read` and `RUN_PER_RECORD` (see `registry.Format`)."""
