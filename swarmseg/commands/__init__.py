"""What the `swarmseg` command does. `cli.py` only parses its arguments."""
