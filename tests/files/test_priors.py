import pytest

from reactorml.errors import InputError
from reactorml.files.priors import read_priors


def test_priors_as_people_type_them(tmp_path):
    path = tmp_path / "priors.yaml"
    text = "on: 1e-3\nGap Width:\n  Distribution: Log-Normal\n  Mean: 2E-4\n  STD: '1e-5'\n"
    path.write_text(text, encoding="utf-16", newline="\r\n")
    priors = read_priors(path)
    assert (priors.fixed, priors.names) == ({"on": 0.001}, ["Gap Width"])
    assert [*priors.mean, *priors.std] == pytest.approx([2e-4, 1e-5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "No priors"),
        ("a: 1\na: 2\n", "line 2"),
        ("a: 0,5\n", "'a' is '0,5'"),
        ("a: {distribution: normal, mean: 1,5, std: 1}\n", "decimals with a point"),
    ],
)
def test_mistakes_name_the_file(tmp_path, text, message):
    path = tmp_path / "priors.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"priors.yaml.*{message}"):
        read_priors(path)
