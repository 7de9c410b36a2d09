"""UMAP lays scikit-learn's 1,797 handwritten digits out in a plane. Writes umap_digits.png."""

from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from navatala_gpu.ml import UMAP

X, digits = load_digits(return_X_y=True)
places = UMAP(random_state=0, verbose=True).fit_transform(X)

figure = Figure(figsize=(7, 6), layout="constrained")
axes = figure.subplots()
dots = axes.scatter(places[:, 0], places[:, 1], c=digits, cmap="tab10", s=6, vmin=-0.5, vmax=9.5)
axes.set(title="UMAP of handwritten digits", xticks=[], yticks=[])
figure.colorbar(dots, ticks=range(10), label="digit")
figure.savefig("umap_digits.png", dpi=100)
print(f"the trustworthiness is {trustworthiness(X, places):.3f}; see umap_digits.png")
