"""Methods compared over images, numbers of clusters and seeds."""
