"""Search each estimator's hyperparameters, and fit an ensemble whose blend is fitted to out-of-fold scores."""

from collections.abc import Sequence

import numpy as np

from kelma.taggers.ensemble.blending import fit_blend
from kelma.taggers.ensemble.dataset import FOLD_COUNT, TrainingExample
from kelma.taggers.ensemble.estimators import ESTIMATOR_SPECS, Estimator, Hyperparameters
from kelma.taggers.ensemble.features import PostFeatures
from kelma.taggers.ensemble.model import Ensemble, Member

TARGET_SCORED_POSTS = 2500  # Once the folds so far hold this many labelled posts, the remaining folds are skipped.


class CrossValidator:
    """Fits estimators to examples whose features are extracted once. Only the user's own labels are scored."""

    def __init__(self, examples: Sequence[TrainingExample], seed: int) -> None:
        texts, labels, folds, origins = zip(*examples, strict=True)
        self.features = PostFeatures.from_texts(texts)
        self.labels = np.array(labels)
        self.folds = np.array(folds)
        self.seed = seed
        self.is_from_pool, self.test_masks = np.array(origins) == "pool", list[np.ndarray]()
        self.labels_by_excluded_fold: dict[int | None, np.ndarray] = {}
        while len(self.test_masks) < FOLD_COUNT and np.sum(self.test_masks) < TARGET_SCORED_POSTS:
            self.test_masks.append((self.folds == len(self.test_masks)) & (np.array(origins) == "given"))
        self.test_labels = np.concatenate([self.labels[test_mask] for test_mask in self.test_masks])

    def fit_estimator(self, name: str, hyperparameters: Hyperparameters, excluded_fold: int | None = None) -> Estimator:
        """Fit the estimator `name` with `hyperparameters` to all folds except `excluded_fold`."""
        train_mask, labels = self.folds != excluded_fold, self.labels_by_excluded_fold.get(excluded_fold, self.labels)
        return ESTIMATOR_SPECS[name].fit(
            self.features.select_rows(train_mask), labels[train_mask], self.seed, **hyperparameters
        )

    def compute_out_of_fold_scores(self, name: str, hyperparameters: Hyperparameters) -> np.ndarray:
        """Return the scores of the test posts, each from an estimator `name` that was fitted without its fold."""
        return np.vstack(
            [
                self.fit_estimator(name, hyperparameters, fold).compute_scores(self.features.select_rows(test_mask))
                for fold, test_mask in enumerate(self.test_masks)
            ]
        )

    def compute_loss(self, name: str, hyperparameters: Hyperparameters) -> float:
        """Return the out-of-fold log loss after calibration, which is independent of the scale of the scores."""
        scores = [self.compute_out_of_fold_scores(name, hyperparameters)]
        probabilities = fit_blend(scores, self.test_labels).compute_probabilities(scores)
        return -np.log(probabilities[np.arange(len(probabilities)), self.test_labels] + 1e-12).mean()

    def search_hyperparameters(self, name: str) -> Hyperparameters:
        """Return the hyperparameters of the estimator `name` that have the lowest out-of-fold loss."""
        return min(ESTIMATOR_SPECS[name].grid, key=lambda hyperparameters: self.compute_loss(name, hyperparameters))

    def fit_ensemble(self, labels: Sequence[str], selected: dict[str, Hyperparameters]) -> Ensemble:
        """Fit and calibrate an ensemble for `labels`. `selected` maps each estimator's name to its hyperparameters."""
        estimators = {name: self.fit_estimator(name, hyperparameters) for name, hyperparameters in selected.items()}
        return self.calibrate_ensemble(labels, estimators, selected)

    def calibrate_ensemble(
        self, labels: Sequence[str], estimators: dict[str, Estimator], selected: dict[str, Hyperparameters]
    ) -> Ensemble:
        """Return an ensemble of the fitted `estimators`, with blends that are fitted to out-of-fold scores."""
        scores = {
            name: self.compute_out_of_fold_scores(name, hyperparameters) for name, hyperparameters in selected.items()
        }
        members = [Member(name, estimators[name], fit_blend([scores[name]], self.test_labels)) for name in selected]
        return Ensemble(labels, members, fit_blend(list(scores.values()), self.test_labels))

    def recalibrate_ensemble(
        self, ensemble: Ensemble, supervised: "CrossValidator", selected: dict[str, Hyperparameters]
    ) -> Ensemble:
        """Calibrate `ensemble` again, without the leakage through pseudo-labels.

        The pool was labelled by estimators that were fitted to every fold, which inflates out-of-fold scores. So the
        pool is relabelled for each fold by estimators that `supervised`, which has only the user's labels, fits without
        that fold.
        """
        scores = [supervised.compute_out_of_fold_scores(name, selected[name]) for name in selected]
        blend = fit_blend(scores, supervised.test_labels)
        for fold in range(len(self.test_masks)):
            scores = [
                supervised.fit_estimator(name, hyperparameters, fold).compute_scores(self.features)
                for name, hyperparameters in selected.items()
            ]
            self.labels_by_excluded_fold[fold] = np.where(
                self.is_from_pool, blend.compute_probabilities(scores).argmax(1), self.labels
            )
        return self.calibrate_ensemble(
            ensemble.labels, {member.name: member.estimator for member in ensemble.members}, selected
        )
