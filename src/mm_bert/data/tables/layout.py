"""What each column of one table is for, with the roles that take several columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...errors import InputError
from ...files.typed_values import as_text
from ...processing.features import MODALITIES
from ..corpus import ARRAY_COLUMNS, ReadOptions
from .columns import find_columns, index_of_named, no_such_column
from .feature_columns import describe_columns, find_feature_columns, matching
from .headers import CH_SIMS_LABELS, HEADERS
from .table_files import Table

MELD_IDS = ("Dialogue_ID", "Utterance_ID")


@dataclass
class Layout:
    roles: dict[str, int]  # the index of each role's one column
    targets: dict[str, int]  # by header, as are the next two
    extra_labels: dict[str, int]
    features: dict[str, dict[str, int]]  # for each modality that is a column each
    meld_ids: list[int]
    plain_columns: dict[str, int]  # all that hold neither features nor recordings

    @classmethod
    def of(cls, name: str, table: Table, options: ReadOptions, keeps_times: bool) -> Layout:
        header, named = table.header, dict(options.columns)

        def indexed(headers: Iterable[str], role: str) -> dict[str, int]:
            return {header[index]: index for index in (index_of_named(name, header, role, each) for each in headers)}

        own = [modality for modality in MODALITIES if modality not in options.features]
        found = {modality: find_feature_columns(name, header, modality, options) for modality in own}
        features = {modality: indexed(headers, modality) for modality, headers in found.items() if headers}
        named |= dict.fromkeys([*features, *options.features], "")
        usual = {"path": table.recording_column} if table.recording_column else {}
        usual |= table.usual_roles
        named |= {role: each for role, each in usual.items() if role != "label" and _is_free(role, each, named)}
        named |= {"label": ""} if options.label_pattern else {}

        trained = options.trained_columns.get("label", ())
        is_as_trained = not options.targets and "label" not in named and set(trained) <= set(header) - table.reserved
        if is_as_trained and len(trained) == 1:
            named["label"] = trained[0]
        wanted = trained if is_as_trained and len(trained) > 1 else options.targets
        targets = indexed(_expanded(header, wanted), "targets")
        if len(targets) == 1:  # an ordinary label
            named["label"], targets = next(iter(targets)), {}
        named |= {"label": ""} if targets else {}
        if "label" in usual:
            named.setdefault("label", usual["label"])
        extra = options.extra_labels or (CH_SIMS_LABELS if set(CH_SIMS_LABELS) <= set(header) else ())
        extra_labels = indexed(extra, "extra labels")

        reserved = {*table.reserved, *targets, *(each for headers in features.values() for each in headers)}
        roles = find_columns(name, header, named, keeps_times, reserved)
        _drop_idle_turn_roles(name, table, roles, options.columns)
        if options.lacks_text(roles):
            raise no_such_column(name, header, "text", "text")
        labels = {*targets.values(), *extra_labels.values(), roles.get("label")}
        if leaked := [each for headers in features.values() for each, index in headers.items() if index in labels]:
            raise InputError(f"The column {leaked[0]!r} is both a label and a feature. Narrow the pattern.")
        is_meld = set(MELD_IDS) <= set(header) and "id" not in roles
        bulky = {index for role, index in roles.items() if role in (*ARRAY_COLUMNS, "words")}
        bulky |= {index for found in features.values() for index in found.values()}
        plain_columns = {
            each: index
            for index, each in enumerate(header)
            if index not in bulky and each not in ("", table.recording_column)
        }
        meld_ids = list(map(header.index, MELD_IDS)) if is_meld else []
        return cls(roles, targets, extra_labels, features, meld_ids, plain_columns)

    @property
    def indices(self) -> set[int]:
        groups = (self.roles, self.targets, self.extra_labels, *self.features.values())
        return {index for group in groups for index in group.values()} | set(self.meld_ids)

    def describe(self, header: Sequence[str]) -> dict[str, str]:
        several = {"label": self.targets, "extra labels": self.extra_labels, **self.features}
        used = {role: header[index] for role in HEADERS if (index := self.roles.get(role)) is not None}
        used |= {"id": "+".join(MELD_IDS)} if self.meld_ids else {}
        return used | {role: describe_columns(list(headers)) for role, headers in several.items() if headers}


def _drop_idle_turn_roles(name: str, table: Table, roles: dict[str, int], named: Mapping[str, str]) -> None:
    """A column called dialogue may hold the words, and one called turn may say whose turn it is."""

    def cells(role: str) -> list[str]:
        return [text for _, row in table.rows if (text := as_text(row[roles[role]]))]

    if "conversation" in roles and not named.get("conversation"):
        names = cells("conversation")
        if len(set(names)) == len(names) or roles["conversation"] in (roles.get("text"), roles.get("label")):
            del roles["conversation"]
    if "conversation" in roles:
        if "turn" in roles and not named.get("turn"):
            # Where rows share a recording, a timestamp may be their start, which the user must be asked about.
            paths = cells("path") if "path" in roles and "start" not in {*roles, *named} else []
            if len(set(paths)) < len(paths) or not any(map(str.isdigit, "".join(cells("turn")))):
                del roles["turn"]
        return
    if named.get("turn"):
        raise InputError(f"Naming the column for the turn has no effect: {name} has no column for the conversation.")
    roles.pop("turn", None)
    if not table.conversation and not roles.keys() >= {"path", "start"}:
        roles.pop("speaker", None)


def _is_free(role: str, header: str, named: Mapping[str, str]) -> bool:
    """Whether the user has named neither another column for the role, nor another role for the column."""
    return role not in named and (not header or header not in named.values())


def _expanded(header: Sequence[str], names: Sequence[str]) -> list[str]:
    return [each for name in names for each in ([name] if name in header else matching(header, name) or [name])]
