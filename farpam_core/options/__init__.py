"""Options, declared once for Python, the command line, TOML and HTTP. Imports nothing heavy."""
