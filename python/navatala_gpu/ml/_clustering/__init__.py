"""k-means and DBSCAN."""
