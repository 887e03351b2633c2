import xxhash

from wordsight.vectors.words import word_hashes, word_key


def test_case_spacing_underscores_and_composition_do_not_change_a_key():
    assert word_key(" CAFE\u0301_au  Lait") == "café au lait"


def test_stored_hashes_keep_compatibility_characters_as_format_1_did():
    assert word_hashes(["M²"]).tolist() == [xxhash.xxh3_64_intdigest("m²".encode())]
    assert word_key("M²", "NFKC") == "m2"
