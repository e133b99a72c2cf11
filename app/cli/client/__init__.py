"""The commands that are clients of the API. They import late, so that `--help` is quick."""
