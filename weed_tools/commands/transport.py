"""weedctl transport"""

import shlex

from weed_core.errors import WeedError
from weed_ros.environment import fast_transport_variables, why_no_fast_profile


def command() -> None:
    """Print the shell lines that give a camera's driver the fast transport."""
    if reason := why_no_fast_profile():
        raise WeedError(f"the fast profile does not suit this machine: {reason}")
    for name, value in fast_transport_variables().items():
        print(f"export {name}={shlex.quote(value)}")
