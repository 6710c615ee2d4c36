"""What a result is about. Its id is made from that, and is never taken apart again.

A new kind of subject is one dataclass here. The store and the reports need nothing more.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum
from typing import ClassVar

RUN_ID = "run"
"""The id of a result that is about the run itself, and the heading of all that are about no case."""

_VERSION_IN_A_LABEL = re.compile(r"/\d+(?=$| \(\d+\)$)")


class Subject(ABC):
    """What a result is about. Each kind is stored as its `kind` and its fields."""

    kind: ClassVar[str]
    by_kind: ClassVar[dict[str, type["Subject"]]] = {}

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            cls.kind = kind
            Subject.by_kind[kind] = cls

    @property
    @abstractmethod
    def id(self) -> str:
        """Its name in results.json and in reports."""

    @property
    def case(self) -> str:
        """What an expectation calls it. It is empty if a result about it tests nothing."""
        return self.id

    @property
    def owner(self) -> "Model | None":
        """The user's model that it is, or is a part of."""
        return None

    @property
    def suite(self) -> str:
        """The heading that a report puts it under."""
        return self.owner.path if self.owner else RUN_ID

    @property
    def short_name(self) -> str:
        """Its name in a list that has little room."""
        return self.id

    @property
    def unversioned_id(self) -> str:
        """The id that it shares with its counterpart in another version of its model."""
        return self.id


@dataclass(frozen=True)
class WholeRun(Subject, kind="run"):
    """The run itself, or something that it was given, such as an option or an expectation."""

    topic: str = RUN_ID

    @property
    def id(self) -> str:
        return self.topic

    @property
    def case(self) -> str:
        return ""


@dataclass(frozen=True)
class Score(WholeRun, kind="score"):
    """A figure over all the cells of the grid."""


@dataclass(frozen=True)
class AbsentPiece(Subject, kind="absent_piece"):
    """A shard that a merge lacks, or with no `shard` a whole runtime."""

    shard: int = 0
    shards: int = 0

    @property
    def id(self) -> str:
        return f"absent {self.shard}/{self.shards}" if self.shard else "absent"

    @property
    def case(self) -> str:
        return ""


@dataclass(frozen=True)
class CaseFile(Subject, kind="case_file"):
    """A file of cases that could not be collected."""

    file: str

    @property
    def id(self) -> str:
        return self.file

    @property
    def suite(self) -> str:
        return self.file.partition("/")[0]


@dataclass(frozen=True)
class Case(Subject, kind="case"):
    """One conformance case, on one implementation and one Keras if it takes them.

    `irregular_id` is pytest's id where that is not the usual one, as for a parameter that is empty text. `about` is the
    layer or the op that a case of a sweep is about.
    """

    file: str
    function: str = ""
    parameters: str = ""
    implementation: str = ""
    keras: str = ""
    irregular_id: str = ""
    about: str = ""

    @classmethod
    def from_pytest(cls, node_id: str, case: str, implementation: str = "", keras: str = "") -> "Case":
        """Return the case that pytest calls `node_id`, and an expectation calls `case`."""
        file, _, name = case.partition("::")
        function, _, parameters = name.partition("[")
        subject = cls(file, function, parameters.removesuffix("]"), implementation, keras)
        return subject if subject.id == node_id else replace(subject, irregular_id=node_id)

    @property
    def id(self) -> str:
        keras = self.keras and f"keras{self.keras}"
        return self.irregular_id or _bracketed(self._path, self.implementation, keras, self.parameters)

    @property
    def case(self) -> str:
        return _bracketed(self._path, self.parameters)

    @property
    def suite(self) -> str:
        return self.file.partition("/")[0]

    @property
    def short_name(self) -> str:
        return _bracketed(self.function.removeprefix("test_"), self.parameters)

    @property
    def _path(self) -> str:
        return "::".join(filter(None, [self.file, self.function]))


@dataclass(frozen=True)
class Benchmark(Subject, kind="benchmark"):
    """One benchmark of a file or of a model, which is its `group`. In a merge, `remark` tells two runs of it apart."""

    name: str
    group: str = ""
    remark: str = ""

    @classmethod
    def from_pytest(cls, node_id: str) -> "Benchmark":
        """Return the benchmark that pytest calls `node_id`."""
        group, _, name = node_id.rpartition("::")
        return cls(name, group)

    @property
    def id(self) -> str:
        return self.case + self.remark

    @property
    def case(self) -> str:
        return "::".join(filter(None, [self.group, self.name]))

    @property
    def suite(self) -> str:
        return re.split("/|::", self.group or self.name)[0]

    @property
    def short_name(self) -> str:
        return self.name + self.remark


@dataclass(frozen=True)
class GridModel(Subject, kind="grid_model"):
    """A model of the grid, as one runtime writes it."""

    name: str
    writer: str

    @property
    def id(self) -> str:
        return f"{self.name} written by {self.writer}"

    @property
    def suite(self) -> str:
        return "grid"


@dataclass(frozen=True)
class GridCell(GridModel, kind="grid_cell"):
    """A model of the grid, as the runtime of the result reads it."""

    @property
    def case(self) -> str:
        return f"grid/{self.id}"


@dataclass(frozen=True)
class Model(Subject, kind="model"):
    """A model as a whole. `label` is its name in reports, and `path` is as the user gave it."""

    label: str
    path: str

    @property
    def id(self) -> str:
        return self.label

    @property
    def owner(self) -> "Model":
        return self

    @property
    def unversioned_id(self) -> str:
        return _VERSION_IN_A_LABEL.sub("", self.label)


@dataclass(frozen=True)
class UntestedModel(Model, kind="untested_model"):
    """A model that could not be read, or whose runtime was lost."""

    @property
    def case(self) -> str:
        return ""


@dataclass(frozen=True)
class Signature(Subject, kind="signature"):
    """One signature of a model, called through one loader."""

    model: Model
    name: str
    loader: str

    @property
    def id(self) -> str:
        return f"{self.model.id}::{self.name}[{self.loader}]"

    @property
    def owner(self) -> Model:
        return self.model

    @property
    def unversioned_id(self) -> str:
        return f"{self.model.unversioned_id}::{self.name}[{self.loader}]"


class Aspect(Enum):
    """What `diff` compares. Each value begins an id."""

    TAGS = "tags"
    SIGNATURE = "signature"
    VALUES = "values of"
    TABLE = "table"
    ASSET = "asset"
    CONTENTS = "tables and assets"
    SIZE = "size"


@dataclass(frozen=True)
class ModelAspect(Subject, kind="model_aspect"):
    """One thing in which a new model may differ from an old one, such as the values of a signature."""

    model: Model
    aspect: Aspect
    name: str = ""
    loader: str = ""

    @property
    def id(self) -> str:
        return _bracketed(" ".join(filter(None, [self.aspect.value, self.name])), self.loader)

    @property
    def owner(self) -> Model:
        return self.model


def _bracketed(name: str, *parameters: str) -> str:
    joined = "-".join(filter(None, parameters))
    return f"{name}[{joined}]" if joined else name
