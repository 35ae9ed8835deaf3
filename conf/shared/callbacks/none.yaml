# No callbacks. +callbacks.NAME._target_=CLASS adds any of Lightning's, or your own
{}
