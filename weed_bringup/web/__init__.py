"""The web server, access rules and look that the project's pages share. It needs no ROS."""
