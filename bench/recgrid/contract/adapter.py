"""The base class of every recommender."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from recgrid.contract.arrays import Array, Block
from recgrid.contract.grammar import Configurable, Search, parameters
from recgrid.contract.histories import Histories
from recgrid.contract.train import Profile, Train


class Adapter(Configurable):
    """A recommender: set `name`, declare parameters as annotated attributes, write `fit` and `score`.

    What is a property here may be set as a plain class attribute when it does not depend on the parameters.
    """

    default_rows: ClassVar[tuple[str, ...]] = ("",)
    """Its rows in the set `default`, each as `key=value:key=value`; `()` opts out."""
    extra_rows: ClassVar[tuple[str, ...]] = ()
    """Rows that the set `all` adds. An adapter with no row in either has its plain row in `all`."""
    unsaved: ClassVar[tuple[str, ...]] = ()
    """Attributes that `fit` sets and scoring does not need, such as an optimiser. A model file leaves them out."""

    state_version: ClassVar[int] = 1
    """Raised when what `fit` leaves on `self` takes another meaning, so that older model files are not misread."""

    def fit(self, train: Train) -> Iterator[None] | None:
        """Learn from the training data. Raise `Skip` if it turns out that the model cannot apply.

        It may `yield` after each epoch, ready to score; recgrid then chooses the number of epochs.
        """
        raise NotImplementedError(f"{type(self).__name__} has no fit method")

    def score(self, users: Array) -> Block:
        """len(users) x items, higher is better. The harness hides seen items and ranks."""
        raise NotImplementedError(f"{type(self).__name__} has no score or score_histories method")

    def score_histories(self, histories: Histories) -> Block:
        """Optional: len(histories) x items, for users who may not be in training. With it, `score` is optional."""
        raise NotImplementedError

    def predict(self, users: Array, items: Array) -> Array:
        """Optional: the scores of these pairs, used when no ranking metric is wanted."""
        raise NotImplementedError

    def links(self, likes: Array, items: Array) -> Array:
        """Optional, where a score is a sum of one term for each like: the terms of these pairs of items."""
        raise NotImplementedError

    @property
    def predicts_ratings(self) -> bool:
        """Scores are on the rating scale, so RMSE and MAE apply."""
        return False

    @property
    def personalised(self) -> bool:
        """Scores depend on the user, so `check` expects planted tastes to be found."""
        return True

    @property
    def deterministic(self) -> bool:
        """The seed changes nothing but ties, so `--runs` fits it once."""
        return False

    @property
    def scores_new_items(self) -> bool:
        """Items with features but no interactions get meaningful scores."""
        return False

    @property
    def scores_new_users(self) -> bool:
        """Users with no history get meaningful scores, as does the user -1, who has no features either.

        Otherwise they get the best sellers.
        """
        return False

    @property
    def thread_safe(self) -> bool:
        """`score` may run in several threads at once."""
        return False

    @property
    def libraries(self) -> Mapping[str, str]:
        """Each module that it imports, with what to `pip install` for it."""
        return {}

    @property
    def needs(self) -> tuple[str, ...]:
        """Any of "ratings", "counts", "times", "order", "item features" and "user features"."""
        return ()

    @property
    def ranges(self) -> Mapping[str, Search]:
        """What `--tune` searches: the parameters annotated with `Search`."""
        return {name: each.search for name, each in parameters(type(self)).items() if each.search}

    @property
    def lighter(self) -> str:
        """The model to suggest when this one does not fit in memory."""
        return ""

    def advice(self, data: Profile) -> str | None:
        """What the report should say of running it with these parameters on this data."""
        return None

    def unfit(self, data: Profile) -> str | None:
        """Why the model cannot apply to this data, and the fix; for what `needs` cannot say."""
        return None

    def memory(self, data: Profile) -> float:
        """Bytes that fitting and scoring take at their peak, beyond the training data."""
        return 0


def provides(adapter: Adapter, method: str) -> bool:
    """Whether the adapter has its own version of an optional method."""
    return getattr(type(adapter), method) is not getattr(Adapter, method)
