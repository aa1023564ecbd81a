"""One module a format, each with the three functions of `registry.Format`."""
