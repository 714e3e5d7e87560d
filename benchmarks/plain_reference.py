"""The dozen lines of scikit-learn that any fusion has to beat."""

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def pooled(clips, modality):
    return np.array([np.r_[clip[modality].mean(axis=0), clip[modality].std(axis=0)] for clip in clips])


def reference_scores(training, clips, modalities):
    """A logistic regression for each modality, with each label value as a class, and their probabilities multiplied.

    Gives the expected label of numbers, and the probabilities of classes.
    """
    labels, product = [clip["label"] for clip in training], 1.0
    for modality in modalities:
        model = make_pipeline(StandardScaler(), LogisticRegression(alpha=10, max_iter=1000))
        product = product * model.fit(pooled(training, modality), labels).predict_proba(pooled(clips, modality))
    product /= product.sum(axis=1, keepdims=True)
    return product if isinstance(labels[0], str) else product @ model.classes_


def ridge_scores(training, clips):
    """For labels of many values: what a ridge regression on the voice adds to a text model's score."""
    labels = np.array([clip["label"] for clip in training])
    model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(1, 6, 11)))
    return model.fit(pooled(training, "audio"), labels - labels.mean()).predict(pooled(clips, "audio"))
