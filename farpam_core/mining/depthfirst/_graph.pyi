"""Has no Python names: the depth-first engine uses it through its .pxd file."""
