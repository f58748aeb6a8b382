"""Fits one linear projection over all speakers, and exports it."""

import warnings
from typing import Any

import numpy as np
import onnx
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.decomposition import PCA, FastICA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning

from rtspk.audio import Array
from rtspk.errors import SettingsError
from rtspk.training.graphs import OPSET
from rtspk.training.recipes import Recipe

MAX_FRAMES = 100_000
COARSE = 16  # cepstra


def fit_estimator(recipe: Recipe, frames: Array, labels: Array) -> Any:
    """Anything with a linear `transform` from (n, width) to (n, d)."""
    every = 1 + len(frames) // MAX_FRAMES
    frames, labels, d = frames[::every].astype(np.float64), labels[::every], recipe.dimensions
    if recipe.projection == "none":
        return _affine(np.zeros(frames.shape[1]), np.eye(frames.shape[1])[:d])
    if recipe.projection == "ordered":
        return _ordered(recipe, frames)
    if recipe.projection == "lda":
        if d >= (speakers := len(np.unique(labels))):
            raise SettingsError(f"LDA finds at most {speakers - 1} dimensions in {speakers} speakers, not {d}")
        return LinearDiscriminantAnalysis(n_components=d).fit(frames, labels)
    if recipe.projection == "ica":
        ica = FastICA(d, fun=recipe.contrast, whiten_solver="eigh", tol=1e-3, random_state=recipe.seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # still a whitening
            return ica.fit(frames)
    return PCA(d, whiten=recipe.projection == "whitened-pca", svd_solver="covariance_eigh").fit(frames)


def export_projection(estimator: Any, width: int) -> onnx.GraphProto:
    """`features` to `projected`. skl2onnx has no converter for FastICA's or LDA's transform, so all go as a PCA."""
    origin = estimator.transform(np.zeros((1, width)))[0]
    matrix = (estimator.transform(np.eye(width)) - origin).T
    mean = np.linalg.lstsq(matrix, -origin)[0]
    model = convert_sklearn(
        _affine(mean, matrix),
        "projection",
        initial_types=[("features", FloatTensorType([None, width]))],
        final_types=[("projected", FloatTensorType([None, len(matrix)]))],
        target_opset=OPSET,
    )
    graph: onnx.GraphProto = model.graph
    return graph


def _affine(mean: Array, matrix: Array) -> Any:
    pca = PCA(len(matrix))
    pca.mean_, pca.components_, pca.explained_variance_ = mean, matrix, np.ones(len(matrix))
    pca.n_components_, pca.n_features_in_ = matrix.shape
    return pca


def _ordered(recipe: Recipe, frames: Array) -> Any:
    """A whitening that keeps the coarse spectrum and its slope first, and finer detail after them."""
    statics = recipe.front_end.statics
    derivative, column = np.divmod(np.arange(frames.shape[1]), statics)
    quefrency = (column + 1) % statics
    coarse = (quefrency < COARSE) & (derivative < 2)
    cost = np.where(coarse, quefrency - statics, quefrency + derivative * statics)
    chosen = np.eye(frames.shape[1])[np.argsort(cost, kind="stable")[: recipe.dimensions]]
    covariance = np.atleast_2d(np.cov(chosen @ frames.T)) + 1e-6 * np.eye(len(chosen))
    return _affine(frames.mean(axis=0), np.linalg.solve(np.linalg.cholesky(covariance), chosen))
