"""Labelling traces in a browser: the order to do it in, and the local server for the page."""
