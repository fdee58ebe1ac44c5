"""weedctl arm"""

from weed_tools.commands import _pipeline_options as options


def command(namespace: options.Namespace = "", wait: options.Wait = 10.0) -> None:
    """Arm the sprayer, or say why it refuses. Spray may follow at once."""
    from weed_tools.remote_sprayer import remote_sprayer

    with remote_sprayer(namespace, wait) as sprayer:
        print(sprayer.set_armed(True))
