from local_server import make_server, server  # noqa: F401
