"""A verdict covers the inputs that the user meant, and says which."""

import json

import pytest

from verify.errors import InputError
from verify.exact import Box
from verify.formats.network_json import network_text, parse_network

IDENTITY = {"layers": [{"weights": [[1]], "bias": [0]}]}


@pytest.mark.parametrize("classes", [None, [], ["no", "yes"]])
def test_network_json_keeps_ranges_and_classes(classes):
    network = parse_network(json.dumps(IDENTITY | {"ranges": [[0, "1"]], "classes": classes}))
    again = parse_network(network_text(network))
    assert again.ranges == Box.unit(1)
    assert again.classes == (None if classes is None else tuple(classes))


@pytest.mark.parametrize(
    "keys",
    [
        {"ranges": []},
        {"ranges": [0, 1]},
        {"ranges": [[1, 0]]},
        {"ranges": [[0, 1], [0, 1]]},
        {"ranges": [[0, "wide"]]},
        {"classes": ["one"]},
        {"classes": ["same", "same"]},
    ],
)
def test_network_json_refuses_bad_ranges_and_classes(keys):
    with pytest.raises(InputError):
        parse_network(json.dumps(IDENTITY | keys))
