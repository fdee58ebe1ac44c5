"""What the name of a camera's source stands for. Importing this loads no OpenCV."""


def is_device(source: str) -> bool:
    return source.isdigit() or source.startswith("/dev/")


def is_stream(source: str) -> bool:
    return "://" in source
