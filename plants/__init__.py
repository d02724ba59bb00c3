"""The built-in plants, one a file. A file's name is its `type`."""
