"""UMAP: a fuzzy graph of the nearest neighbours, a spectral start, and a layout."""
