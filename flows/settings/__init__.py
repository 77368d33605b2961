"""A study's options, defined once, and the presets and files that set them."""
