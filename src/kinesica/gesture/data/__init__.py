"""Speech and motion capture: the records, their file formats, and data sets of them."""
