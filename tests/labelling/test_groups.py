import csv

import pytest

from tests.needs import shared
from wordsight import wordnet
from wordsight.errors import InvalidInput
from wordsight.labelling.groups import coarse_labels, paper_groups, read_groups
from wordsight.wordnet import is_offensive

CONCEPTS = ["n02085620", "Polar_Bear", "kettle", "n02099601"]


def groups_in(tmp_path, text):
    (tmp_path / "groups.csv").write_text(text)
    return read_groups(tmp_path / "groups.csv", CONCEPTS)


def test_the_papers_groups_have_their_published_sizes():
    sizes = {name: len(each) for name, each in paper_groups(wordnet.head_wnids(1000)).items()}
    assert sizes == {"reptile": 36, "amphibian": 8, "primate": 20, "bird": 59, "dog": 118}


def test_the_papers_groups_are_wordnets_subtrees():
    wnids = wordnet.head_wnids(1000)
    with shared("superordinates.csv").open() as file:
        expected = {(row["wnid"], row["group"]) for row in csv.DictReader(file)}
    groups = paper_groups(wnids)
    assert {(wnids[n], name) for name, members in groups.items() for n in members} == expected


@pytest.mark.parametrize(
    "text",
    [
        "wnid,group\nn02085620,dog\nn02099601,dog\nPolar_Bear,bear\nn01664065,reptile\n",
        "Mine\n\nGroup;Label\ndog;chihuahua\n\n Dog ;Golden Retriever\nbear;polar bear\n;kettle",
    ],
)
def test_a_class_is_found_by_its_id_or_its_name(tmp_path, text):
    assert groups_in(tmp_path, text) == {"dog": [0, 3], "bear": [1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("label,kind\nkettle,pot\n", 'no "group" column'), ("label,group\nmug,pot\n", "none of")],
)
def test_a_table_that_groups_nothing_is_refused(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        groups_in(tmp_path, text)


def test_a_row_that_matches_nothing_is_named(tmp_path, caplog):
    assert groups_in(tmp_path, "label,group\nｋｅｔｔｌｅ,pot\nketle,pot\n") == {"pot": [2]}
    assert "lacks 1 of its labels, such as 'ketle'" in caplog.text


def test_a_class_takes_the_name_of_its_one_group():
    assert coarse_labels(["pug", "mug", "collie"], {"dog": [0, 2]}) == ["dog", "mug", "dog"]
    with pytest.raises(InvalidInput, match='"pug" is in two groups'):
        coarse_labels(["pug", "mug", "collie"], {"dog": [0, 2], "pet": [0]})


def test_offensive_names_are_told_from_harmless_ones():
    assert all(map(is_offensive, ["brood bitch", "Hottentot's fig", "gypsywort", "ass"]))
    assert not any(map(is_offensive, ["raccoon", "jewel", "wild ass", "Japanese maple", "cockpit"]))
