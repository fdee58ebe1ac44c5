"""What `weedctl arm` says when it cannot. The cab's tests arm and disarm with it."""

import pytest

from weed_core.errors import WeedError
from weed_tools.remote_sprayer import remote_sprayer


def test_a_refusal_says_that_the_nodes_are_still_starting_or_are_in_another_namespace(graph):
    graph.start("weed_sprayer.sprayer_node", crop="soy")
    waiting = "still starting, and waiting for the detector, the valves"
    with remote_sprayer(graph.namespace, 60) as sprayer, pytest.raises(WeedError, match=waiting):
        sprayer.set_armed(True)

    def refusal():
        with pytest.raises(WeedError) as error:
            elsewhere.set_armed(True)
        return str(error.value)

    with remote_sprayer(f"{graph.namespace}/other", 0.1) as elsewhere:
        graph.until(lambda: "add --namespace /" in refusal())
