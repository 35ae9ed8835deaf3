"""A figure that acts out a motion: pictures, video and a web page."""
