import pytest

from reactorml.names import match_heading


@pytest.mark.parametrize(
    ("name", "headings", "expected"),
    [
        ("z", ["Z (cm)", "zone"], "Z (cm)"),
        ("Bank Position [cm]", ["bank_position"], "bank_position"),
        ("bank (cm)", ["bank (mm)"], None),
        ("bank", ["bank (cm)", "bank (mm)"], None),
        ("z", ["z (cm)", "Z"], "Z"),
    ],
)
def test_a_unit_may_be_left_out_but_not_changed(name, headings, expected):
    assert match_heading(name, headings) == expected
