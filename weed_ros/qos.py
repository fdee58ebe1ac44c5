"""Quality of service: ours for publishing, and the one that hears whoever publishes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

# The default callbacks slow every turn of the executor. They warn of a mismatch, which our subscriptions mend
# themselves, and of which another node's subscription is told too.
UNWATCHED_PUBLISHER = PublisherEventCallbacks(use_default_callbacks=False)
UNWATCHED_SUBSCRIPTION = SubscriptionEventCallbacks(use_default_callbacks=False)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
EVERY_LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # hears many publishers' last words
TELLS_DETAILS = hasattr(Subscription, "CallbackType")  # of a message, such as its number; not on Humble


def matching(publishers: Sequence[Any], depth: int) -> QoSProfile:
    """The strongest profile that all these publishers serve. Best effort loses large images, so it comes last."""
    offers = [publisher.qos_profile for publisher in publishers]
    reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    latched = bool(offers) and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
