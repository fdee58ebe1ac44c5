"""ROS 2 and ROS 1 bags, read without ROS."""

from weed_tools.bags.bag import Bag, is_bag
from weed_tools.bags.frames import bag_frames

__all__ = ["Bag", "bag_frames", "is_bag"]
