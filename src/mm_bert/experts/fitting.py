"""Fits a model's direct path on its training clips, and decides which modalities the model ignores."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..data.access import groups_of
from ..data.labels import encoded_labels
from ..data.wholes import Wholes
from ..models.configuration import MMBertConfig
from ..models.direct_path import RANK
from ..models.layers import Affine
from ..models.modeling import MMBertForSequenceClassification
from ..processing.collator import label_tensor
from ..processing.processor import MMBertProcessor
from ..targets.evidence import evidence_for
from ..targets.losses import LossSettings
from .interaction import fit_factors
from .linear import Candidate, Problem, best_weights, fit_each, fit_expert, minimum
from .screening import FITS, FOLDS, Folds
from .summaries import Summaries, summarise_features, summarise_words

FEWEST_CLIPS = 50  # with a modality; among fewer, its worth cannot be judged, so the model keeps it as it is
LIKELY_GAIN = 1.0  # in standard errors; what one output needs, once its modality is known to help
REFERENCE_PENALTY = 10.0  # scikit-learn's alpha
STRETCHES = tuple(step / 4 for step in range(4, 17))


class HeldOutExperts(NamedTuple):
    """What the network trains beside: for each clip, the experts that were fitted without its speaker."""

    fits: dict[str, Affine]  # for each modality, one without each fold, and last the model's own
    folds: Tensor  # each training clip's

    def for_more_clips(self, count: int) -> HeldOutExperts:
        """No expert has heard the clips that are added to make `count`, so they get the model's own."""
        return self._replace(folds=torch.cat([self.folds, torch.full((count - len(self.folds),), FOLDS)]))

    def to(self, device: torch.device) -> HeldOutExperts:
        fits = {name: Affine(each.weight.to(device), each.bias.to(device)) for name, each in self.fits.items()}
        return HeldOutExperts(fits, self.folds.to(device))

    def of(self, clips: Tensor) -> dict[str, Affine]:
        folds = self.folds[clips]
        return {name: Affine(each.weight[folds], each.bias[folds]) for name, each in self.fits.items()}


@torch.no_grad()
def fit_direct_path(
    model: MMBertForSequenceClassification,
    processor: MMBertProcessor,
    clips: Any,
    uses_copies: bool = True,
    precision: Callable[[], Any] = nullcontext,
) -> HeldOutExperts:
    """Sets the direct path's weights and `config.ignored_modalities`.

    `uses_copies` adds the clips' degraded voices. The backbone runs in the context that `precision` gives.
    """
    config, evidence = model.config, evidence_for(model.config.target)
    labels, folds = label_tensor(encoded_labels(clips, config.target)), Folds.of(groups_of(clips))
    fit = DirectFit(model, Problem.of(evidence, labels, folds))
    summaries = summarise_features(processor, clips, uses_copies and not config.is_plain_reference)
    if config.is_plain_reference:
        fit.fit_plainly(summaries)
    elif judged := {name: each for name, each in summaries.items() if each.originals >= FEWEST_CLIPS}:
        with precision():
            words = summarise_words(model, processor, clips) if processor.uses_text else None
        fit.fit(judged, words)
        config.ignored_modalities = [
            name
            for name in config.feature_dims
            if (not fit.helps(name) if name in judged else name in config.ignored_modalities)
        ]
    else:
        return HeldOutExperts(fit.fits, folds.numbers)
    fit.write(Wholes(clips))
    return HeldOutExperts(fit.fits, folds.numbers)


class DirectFit:
    """The experts of every fold, as they are being fitted. They start as copies of the model's own."""

    def __init__(self, model: MMBertForSequenceClassification, problem: Problem) -> None:
        self.model, self.path, self.problem = model, model.direct_path, problem
        self.fits = {
            name: Affine(expert.weight.float().cpu().repeat(FITS, 1, 1), expert.bias.float().cpu().repeat(FITS, 1))
            for name, expert in self.path.experts.items()
        }
        self.prior = problem.priors[-1]
        self.held_out = torch.zeros_like(problem.known)  # all experts' evidence for each training clip

    def helps(self, name: str) -> bool:
        return bool(self.fits[name].weight.any())

    def fit_plainly(self, summaries: dict[str, Summaries]) -> None:
        basis = torch.eye(len(self.prior))
        for name, own in summaries.items():
            [expert] = fit_each(own, self.problem.of_rows(own.clips), basis, [REFERENCE_PENALTY])
            self._keep(name, own, expert, torch.ones(1))

    def fit(self, summaries: dict[str, Summaries], words: Summaries | None) -> None:
        """The experts learn what the words leave open. That is an easier task, and nothing is then counted twice."""
        of_words = self._outputs_of_words(words) if words else None
        if of_words is None or not self._fit_experts(summaries, of_words):
            # A backbone that has learnt these very clips leaves nothing open, though a voice helps on new ones.
            self._fit_experts(summaries, None)
        if words is None:
            return
        errors = self._errors(self._outputs(1.0) + (0 if of_words is None else of_words))
        for name, own in summaries.items():
            if not self.fits[name].weight[..., -RANK:].any():  # an earlier model's head relies on its factors
                factors = fit_factors(words, own, errors, self.problem.folds)
                for kept, found in zip(self.fits[name], factors, strict=True):
                    kept[..., -RANK:] = found

    def write(self, wholes: Wholes) -> None:
        """An untrained head starts as a constant, so that the model begins as its experts and learns a correction."""
        config, path, head = self.model.config, self.path, self.model.head
        outputs, labels = self._outputs(config.sharpness), self.problem.labels
        if head.is_untrained or not path.is_fitted:  # a trained head has learnt to suit the earlier centre
            path.centre.copy_(outputs.mean(dim=0))
        centre = path.centre.float().cpu()
        for name, expert in path.experts.items():
            expert.weight.copy_(self.fits[name].weight[-1])
            expert.bias.copy_(self.fits[name].bias[-1])
        path.prior.copy_(self.prior)
        offsets, of_wholes = outputs.new_tensor(wholes.scores((outputs - centre).numpy())), labels[wholes.firsts]
        stretches = STRETCHES if wholes.has_long and not config.is_plain_reference else [1.0]
        stretch = min(stretches, key=lambda each: config.target.loss(centre + each * offsets, of_wholes).item())
        path.stretch.fill_(stretch)
        if head.is_untrained and path.is_fitted:
            head.out.weight.zero_()
            head.out.bias.copy_(centre + _shift_for_rare_labels(config, centre + stretch * offsets, of_wholes))

    def _outputs_of_words(self, words: Summaries) -> Tensor | None:
        """How far a linear model of the words moves each clip's outputs. None if the words tell nothing."""
        problem = self.problem
        nothing = Affine(torch.zeros(words.rows.shape[1], len(self.prior)), torch.zeros_like(self.prior))
        expert, gains = fit_expert(words, problem, nothing)
        if not problem.folds.is_clear(gains):
            return None
        outputs = problem.evidence.outputs(self.prior + best_weights([expert.held_out], problem)[0] * expert.held_out)
        return outputs - outputs.mean(dim=0)

    def _fit_experts(self, summaries: dict[str, Summaries], of_words: Tensor | None) -> bool:
        """Says whether any expert helps. Beside the words, it changes nothing unless one does."""
        problem = self.problem
        if of_words is not None:
            labels, known = problem.evidence.beside(of_words, problem.labels)
            problem = Problem.of(problem.evidence, labels, problem.folds, known)
        experts, verdicts = {}, {}
        for name, own in summaries.items():
            earlier = Affine(*(each[-1, ..., :-RANK] for each in self.fits[name]))
            rows = problem.of_rows(own.clips)
            expert, gains = fit_expert(own, rows, earlier)
            # An earlier model's expert has proved itself once, and need only do some good here.
            if rows.folds.is_clear(gains) or (earlier.weight.any() and gains.sum() > 0):
                bar = 0.0 if earlier.weight.any() else LIKELY_GAIN
                experts[name], verdicts[name] = expert, rows.folds.clearness(gains) > bar
        if of_words is not None and not experts:
            return False

        self.prior, count = problem.priors[-1], len(problem.labels)
        for name in summaries.keys() - experts.keys():
            for each in self.fits[name]:
                each[..., :-RANK] = 0
        if experts:
            evidence = [
                summaries[name].of_originals(experts[name].held_out * verdicts[name], count) for name in experts
            ]
            for name, weights in zip(experts, best_weights(evidence, problem), strict=True):
                # Where two modalities tell the same, each keeps some weight, for the clips that lack the other.
                self._keep(name, summaries[name], experts[name], weights.clamp_min(0.1) * verdicts[name])
        return bool(experts)

    def _keep(self, name: str, summaries: Summaries, expert: Candidate, weights: Tensor) -> None:
        for kept, found in zip(self.fits[name], expert.fits, strict=True):
            kept[..., :-RANK] = weights * found
        self.held_out += summaries.of_originals(weights * expert.held_out, len(self.held_out))

    def _outputs(self, sharpness: float) -> Tensor:
        return self.problem.evidence.outputs(self.prior + self.held_out, sharpness)

    @torch.enable_grad()
    def _errors(self, outputs: Tensor) -> Tensor:
        """Each label less its prediction, up to a constant factor. For every target, that is a gradient."""
        target, squared = self.model.config.target, LossSettings("mse")
        losses = target.clip_losses(outputs.requires_grad_(), self.problem.labels, squared)
        errors = -torch.autograd.grad(losses.sum(), outputs)[0]
        return errors / errors.std().clamp_min(1e-12)


def _shift_for_rare_labels(config: MMBertConfig, outputs: Tensor, labels: Tensor) -> Tensor:
    """The experts weigh all clips alike, and the model's loss may weigh rare labels more."""
    settings, shift = LossSettings(config.loss, config.class_balance), torch.zeros(outputs.shape[1])
    if config.is_plain_reference or config.problem_type == "regression":
        return shift
    return minimum(lambda each: config.target.loss(outputs + each, labels, settings), shift)


def describe_direct_path(model: MMBertForSequenceClassification) -> dict[str, list[str]]:
    """For `metrics.json`: the modalities that have an expert, those that have a factor, and those that are ignored."""
    weights = {name: expert.weight for name, expert in model.direct_path.experts.items()}
    return {
        "experts": [name for name, weight in weights.items() if weight[:, :-RANK].any()],
        "interactions": [name for name, weight in weights.items() if weight[:, -RANK:].any()],
        "ignored": list(model.config.ignored_modalities),
    }


def ignored_notes(config: MMBertConfig) -> list[str]:
    return [
        f"The model ignores {name}: on held-out videos or speakers it told nothing, alone or together with the words. "
        "--no-direct-path leaves it to the network."
        for name in config.ignored_modalities
    ]
