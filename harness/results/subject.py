"""What a result is about. Its id is made from that, and is never taken apart again."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Model:
    """A model as a whole. `label` is its name in reports, and `path` is as the user gave it."""

    label: str
    path: str

    @property
    def id(self) -> str:
        return self.label


@dataclass(frozen=True)
class Signature:
    """One signature of a model, called through one loader."""

    model: Model
    name: str
    loader: str

    @property
    def id(self) -> str:
        return f"{self.model.id}::{self.name}[{self.loader}]"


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
class ModelAspect:
    """One thing in which a new model may differ from an old one, such as the values of a signature."""

    model: Model
    aspect: Aspect
    name: str = ""
    loader: str = ""

    @property
    def id(self) -> str:
        named = " ".join(filter(None, [self.aspect.value, self.name]))
        if self.loader:
            return f"{named}[{self.loader}]"
        return named
