"""The built-in control laws, one a file. A file's name is its `type`."""
