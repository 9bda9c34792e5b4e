"""The Python calls for analysis, a module each so that a command imports only its own.

Each takes what `farpam.mine` does: data or `state`, `config`, `job`, and options.
"""
