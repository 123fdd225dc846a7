"""One module or folder for each question that takes a search to answer."""
