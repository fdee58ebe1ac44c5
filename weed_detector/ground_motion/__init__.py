"""The ground's motion, measured from one camera's frames."""

from weed_detector.ground_motion.follower import GroundFollower

__all__ = ["GroundFollower"]
