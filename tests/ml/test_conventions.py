"""What all estimators do alike."""

import copy
import inspect
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators
from sklearn.utils.estimator_checks import check_estimator

import navatala_gpu as ng
from navatala_gpu import ml
from support import absent_backend, run_python, skip_on_software

from .support import ESTIMATORS, answer, assert_near, blobs, bundled, small

WEIGHTS_AS_REPEATS = "check_sample_weight_equivalence_on_dense_data"
# scikit-learn's own estimators fail the same.
EXPECTED_FAILURES = {
    "KMeans": {WEIGHTS_AS_REPEATS: "repeating rows changes the random start"},
    "RandomForestClassifier": {WEIGHTS_AS_REPEATS: "repeating rows changes the draws"},
    "RandomForestRegressor": {WEIGHTS_AS_REPEATS: "repeating rows changes the draws"},
    "SVC": {WEIGHTS_AS_REPEATS: "gamma='scale' takes no weights, and it stops at tol"},
    "SVR": {WEIGHTS_AS_REPEATS: "gamma='scale' takes no weights, and it stops at tol"},
    "Ridge": {"check_non_transformer_estimators_n_iter": "it is solved with no iteration"},
}
X, Y = blobs(48, 4)
X = X.astype("float32")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_checks(device, name):
    skip_on_software(device)
    model = getattr(ml, name)(backend=device.backend)
    results = check_estimator(model, expected_failed_checks=EXPECTED_FAILURES.get(name))
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_parameter_is_scikit_learns_and_has_a_rule(name):
    ours = getattr(ml, name)().get_params()
    assert ours.pop("backend") == "auto"
    if theirs := dict(all_estimators()).get(name):
        signatures = (inspect.signature(c).parameters for c in (theirs, getattr(ml, name)))
        listed, offered = ([(p.name, p.kind, p.default) for p in s.values()] for s in signatures)
        assert offered[:-1] == listed or sklearn.__version__ < "1.8"
    for parameter in [*ours, "backend"]:
        with pytest.raises(ValueError, match=f"{name} does not support {parameter}=<object"):
            getattr(ml, name)(**{parameter: object()}).fit(X, Y)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("NearestNeighbors", "metric", "chebyshev"),
        ("NearestNeighbors", "p", 3),
        ("KNeighborsRegressor", "algorithm", "ball_tree"),
        ("DBSCAN", "metric", "precomputed"),
        ("DBSCAN", "n_jobs", 2),
        ("KMeans", "algorithm", "elkan"),
        ("KMeans", "tol", np.nan),
        ("Ridge", "solver", "sag"),
        ("Ridge", "alpha", -1),
        ("Lasso", "precompute", np.eye(4)),
        ("LogisticRegression", "l1_ratio", 1),
        ("LogisticRegression", "penalty", "l1"),
        ("PCA", "n_components", "mle"),
        ("UMAP", "densmap", True),
        ("DecisionTreeClassifier", "splitter", "random"),
        ("RandomForestRegressor", "criterion", "absolute_error"),
        ("RandomForestRegressor", "monotonic_cst", [1, 0, 0, 0]),
        ("SVC", "probability", True),
        ("SVR", "kernel", "precomputed"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(name, parameter, value):
    with pytest.raises(ng.InvalidArgumentError, match=f"does not support {parameter}="):
        small(name, **{parameter: value}, backend="cpu").fit(X, Y)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_bad_data_gets_scikit_learns_errors_and_spoils_no_model(device, name):
    model = small(name, backend=device)
    if name != "DBSCAN":
        with pytest.raises(NotFittedError):
            answer(model, X)
    before = answer(model.fit(X, Y), X)
    for value, words in [(np.nan, "Input X contains NaN"), (-np.inf, "Input X contains infinity")]:
        spoilt = X.copy()
        spoilt[-1, -1] = value
        with pytest.raises(ValueError, match=words):
            model.fit(spoilt[:, 1:], Y)
        with pytest.raises(ValueError, match=words):
            answer(model, ng.asarray(spoilt, device))
    with pytest.raises(ValueError, match=r"0 sample\(s\)"):
        model.fit(X[:0], Y[:0])
    with pytest.raises(TypeError, match=r"[Ss]parse"):
        model.fit(scipy.sparse.csr_array(X), Y)
    if name != "DBSCAN":
        with pytest.raises(ValueError, match=f"X has 3 features, but {name} is expecting 4"):
            answer(model, ng.asarray(X[:, :3], device))
    np.testing.assert_array_equal(answer(model, X), before)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_kind_of_array_gives_the_same(device, name):
    expected = answer(small(name, backend=device).fit(X, Y), X)
    frame = pd.DataFrame(X, columns=list("abcd"))
    for given, y in [
        (frame, pd.Series(Y)),
        (np.repeat(X, 2, axis=1)[:, ::2], Y.tolist()),
        (ng.asarray(X.T.copy(), device).T, ng.asarray(Y, device)),
    ]:
        model = small(name, backend=device).fit(given, y)
        found = answer(model, given)
        assert isinstance(found, ng.Tensor if isinstance(given, ng.Tensor) else np.ndarray)
        np.testing.assert_array_equal(found, expected)
        assert hasattr(model, "feature_names_in_") == (given is frame)


@pytest.mark.parametrize("library", ["cupy", "torch"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_cupy_and_pytorch_arrays_come_back_as_such(cuda, library, name):
    xp = pytest.importorskip(library)
    place = {"device": "cuda"} if library == "torch" else {}
    whole = np.round(X * 4)
    for values in (X, whole.astype("int32"), whole.astype("float16")):
        given, y = xp.asarray(values, **place), xp.asarray(Y, **place)
        if library == "torch" and values is X:
            given.requires_grad_()
        model = small(name).fit(given, y)
        found = answer(model, given)
        assert (type(found), found.device) == (type(given), given.device)
        plain = values.astype("float64" if values.dtype == "int32" else "float32")
        assert_near(found.tolist(), answer(small(name).fit(plain, Y), plain), 1e-6)
        assert b"torch" not in pickle.dumps(model)


@pytest.mark.parametrize("name", ["KNeighborsClassifier", "UMAP"])
def test_a_model_does_not_follow_changes_to_its_training_array(device, name):
    expected = answer(small(name, backend=device).fit(X, Y), X)
    host, tensor = X.copy(), ng.Tensor.from_numpy(X, device=device)
    models = [small(name, backend=device).fit(given, Y) for given in (host, tensor)]
    host[:] = np.nan
    ng.linalg.gemm(ng.asarray(host, device), ng.asarray(X[:4], device), tensor)
    for model in models:
        np.testing.assert_array_equal(answer(model, X), expected)


@pytest.mark.parametrize("name", ["KNeighborsClassifier", "KMeans", "DBSCAN"])
def test_a_huge_row_is_refused_before_it_spoils_the_others(device, name):
    model = small(name, backend=device).fit(X, Y)
    with pytest.raises(ValueError, match=r"beside ones above 5.3e\+36"):
        answer(model, np.float32([[0] * 4, [9.97e36] * 4, *X[: 9 * (name == "DBSCAN")]]))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_parameters_may_be_numpys_scalars(name):
    model = small(name, backend="cpu")
    if "leaf_size" in model.get_params():
        model.set_params(algorithm="kd_tree")
    scalars = {
        k: np.array(v)[()] for k, v in model.get_params().items() if type(v) in (int, float, bool)
    }
    expected = answer(clone(model).fit(X, Y), X)
    np.testing.assert_array_equal(answer(model.set_params(**scalars).fit(X, Y), X), expected)


def test_labels_of_any_kind():
    for labels in (np.array([-7, 2**40, 3]), np.array(["b", "a", "c"], object), [1.0, 9.0, 4.0]):
        y = np.asarray(labels)[Y]
        for name in ("KNeighborsClassifier", "LogisticRegression", "DecisionTreeClassifier", "SVC"):
            found = small(name, backend="cpu").fit(X.tolist(), y).predict(X.tolist())
            assert (found.dtype, found.tolist()) == (y.dtype, y.tolist())


@pytest.mark.parametrize(
    "name", ["KMeans", "DBSCAN", "UMAP", "LogisticRegression", "RandomForestRegressor", "SVC"]
)
@pytest.mark.edge_case("Seeds")
def test_a_seed_gives_the_same_bits_with_repeated_rows(device, name):
    is_quick = device.is_gpu or device == "cpu"
    rows = np.tile(np.arange(48), 60 if is_quick else 2)
    given = X[rows] + (np.arange(len(rows)) % 5)[:, None].astype("float32")
    runs = [small(name, backend=device).fit(given, Y[rows]) for _ in range(20 if is_quick else 3)]
    assert len({pickle.dumps(model) for model in runs}) == 1


def test_pipelines_and_grid_searches(device):
    skip_on_software(device)
    samples, y = bundled("wine")
    steps = ml.PCA(backend=device), ml.KMeans(9, random_state=0, backend=device)
    for last, grid in [
        (ml.KNeighborsClassifier(backend=device), {"kneighborsclassifier__n_neighbors": [3, 118]}),
        (ml.LogisticRegression(backend=device), {"logisticregression__C": [1, 1e-9]}),
    ]:
        search = GridSearchCV(make_pipeline(StandardScaler(), *steps, last), grid, cv=3)
        assert search.fit(samples, y).best_index_ == 0
        assert search.best_score_ > 0.9
    frame = ml.PCA(2, backend=device).set_output(transform="pandas").fit_transform(samples)
    assert frame.columns.tolist() == ["pca0", "pca1"]


@pytest.mark.edge_case("Portability")
def test_pickles_load_where_their_backend_is_absent(device, tmp_path):
    models = [small(name, backend=device).fit(X, Y) for name in ESTIMATORS]
    expected = [answer(model, X + 0.1) for model in models]
    for model in models:
        model.backend = absent_backend()
    saved = pickle.dumps((models, X + 0.1))
    words = {word for _, word, _ in pickletools.genops(saved) if isinstance(word, str)}
    assert {word for word in words if "navatala" in word} == {"navatala_gpu.ml"}
    (tmp_path / "models").write_bytes(saved)
    code = f"""
        import pickle, warnings
        {inspect.getsource(answer).replace(chr(10), chr(10) + " " * 8)}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            models, X = pickle.load(open({str(tmp_path / "models")!r}, "rb"))
        print(sum("backend='auto'" in str(warning.message) for warning in caught))
        np.savez({str(tmp_path / "found")!r}, *[answer(model, X) for model in models])
    """
    assert run_python(code, GPU_RUNTIME_BACKEND="cpu") == str(len(models))
    for name, found, before in zip(
        ESTIMATORS, np.load(tmp_path / "found.npz").values(), expected, strict=True
    ):
        # UMAP's descent magnifies the rounding in which two backends differ.
        assert_near(found, before, 0.01 if name == "UMAP" and device != "cpu" else 1e-5)


SEARCH_STATE = {"_points", "_magnitude", "_metric"}
TREE_STATE = {"_starts", "_links", "_thresholds", "_values", "_sizes", "_masses", "_impurities"}
# What format 1 holds beside the parameters and the public attributes. A change needs a migration.
PRIVATE_STATE = {
    "NearestNeighbors": SEARCH_STATE,
    "KNeighborsClassifier": {*SEARCH_STATE, "_codes"},
    "KNeighborsRegressor": {*SEARCH_STATE, "_targets"},
    "KMeans": {"_n_features_out"},
    "PCA": {"_n_features_out", "_mean_error"},
    "UMAP": {*SEARCH_STATE, "_n_features_out", "_n_neighbors", "_a", "_b"}
    | {"_offsets", "_columns", "_weights"},
    "DecisionTreeClassifier": TREE_STATE,
    "DecisionTreeRegressor": TREE_STATE,
    "RandomForestClassifier": {*TREE_STATE, "_seeds", "_tried"},
    "RandomForestRegressor": {*TREE_STATE, "_seeds", "_tried"},
    "SVC": {"_normals", "_similarity"},
    "SVR": {"_normals", "_similarity"},
}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_format_1_holds_what_it_always_has(name):
    held = small(name, backend="cpu").fit(X, Y).__getstate__()["attributes"]
    assert {key for key in held if key.startswith("_")} == PRIVATE_STATE.get(name, set())


def test_a_later_format_is_refused():
    model = small("Ridge", backend="cpu").fit(X, Y)
    state = model.__getstate__()
    assert state["format_version"] == 1
    with pytest.raises(ValueError, match="saved in format 2"):
        clone(model).__setstate__(state | {"format_version": 2})


def test_a_fitted_model_moves_to_another_backend(accelerator):
    model = small("KNeighborsRegressor", backend="cpu").fit(X, Y)
    moved = copy.deepcopy(model).set_params(backend=accelerator)
    assert_near(moved.predict(X), model.predict(X), 1e-6)
    assert moved._resident["index"][1].points.device == accelerator


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("KMeans", "inertia"),
        ("LogisticRegression", "gradient"),
        ("UMAP", "epoch 12 of 12"),
        ("RandomForestClassifier", "2 of 2 trees"),
        ("SVC", "3 of 3 solved"),
    ],
)
def test_verbose_reports_on_stderr(capsys, name, words):
    small(name, backend="cpu").fit(X, Y)
    assert capsys.readouterr() == ("", "")
    small(name, verbose=True, backend="cpu").fit(X, Y)
    out, errors = capsys.readouterr()
    assert out == ""
    assert words in errors


def test_without_scikit_learn_the_extra_is_named():
    code = """
        import sys
        sys.modules["sklearn"] = None
        from navatala_gpu import *
        for module in (ml, distributed):
            try:
                module.KMeans
            except ImportError as error:
                print(error)
    """
    assert run_python(code).count("pip install scikit-learn") == 2


def example_in(name):
    page = (Path(__file__).parents[2] / f"docs/{name}.md").read_text(encoding="utf-8")
    return page.split("```python")[1].split("```")[0]


def test_the_manuals_examples():
    told = run_python("\n".join(map(example_in, ("ML", "ARIMA", "EXPLAINERS")))).splitlines()
    assert float(told[0]) > 0.96
    assert told[1:] == ["(12, 500) ['ar.L1', 'sigma2'] converged", "True"]
