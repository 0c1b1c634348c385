"""Model files that release 0.2.0 wrote from `demo`, beside the lists that it gave from them."""

import shutil

import numpy as np
import pandas as pd
import pytest

import recgrid
from helpers import ROOT

FIXTURES = ROOT / "tests/fixtures/model-1"
LISTS = pd.read_csv(FIXTURES / "built-in/lists.csv")
BASKETS = pd.DataFrame({"basket": list("aabbb"), "item": ["i01", "i02", "i03", "i04", "i01"]})
NOT_PLAIN_DATA = {"knn", "surprise-knn", "ichm", "blend-ratings"}


@pytest.mark.filterwarnings("ignore:pkg_resources")
@pytest.mark.parametrize("file", sorted(FIXTURES.glob("built-in/*.recgrid")), ids=lambda file: file.stem)
def test_every_built_in_gives_its_stored_lists_from_its_stored_arrays(file, capsys):
    model, expected = recgrid.load(file), LISTS[LISTS["model"] == file.stem]
    assert ("fitted again" in capsys.readouterr().err) == (file.stem in NOT_PLAIN_DATA)
    users = [user for user in expected["user"].unique() if user.startswith("u")]
    lists = pd.concat([model.recommend(user=users, top=3), model.recommend(histories=BASKETS, top=3)])
    both = expected.merge(lists, on=["user", "rank"], how="left", suffixes=("", " now"))
    both = both[both["basis"] != "popular"]  # a user with no events now gets the best sellers
    assert len(both) >= 24 and both["item now"].tolist() == both["item"].tolist()
    np.testing.assert_allclose(both["score now"], both["score"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["ease", "blend"])
def test_every_user_keeps_their_first_item(name, capsys):
    lists = recgrid.load(FIXTURES / f"{name}.recgrid").recommend(all_users=True, top=1)
    expected, columns = pd.read_csv(FIXTURES / f"{name}.csv", dtype={"user": str}), ["user", "item", "title"]
    assert lists[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()
    np.testing.assert_allclose(lists["score"], expected["score"], rtol=0.01)
    assert "fitted again" not in capsys.readouterr().err


def test_an_own_adapter_is_fitted_again_only_once_it_is_edited(tmp_path, capsys):
    folder = shutil.copytree(FIXTURES / "own", tmp_path / "own")
    recgrid.load(folder / "damped.recgrid", adapter_dir=folder)
    assert "fitted again" not in capsys.readouterr().err
    (folder / "damped.py").write_text((folder / "damped.py").read_text().replace("(counts + ", "(2 * counts + "))
    recgrid.load(folder / "damped.recgrid", adapter_dir=folder)
    assert "fitted again" in capsys.readouterr().err
