"""The bundled policy in the quicker set-ups of `eval traffic`. The bounds leave room around the model card's."""

import functools

import pytest

import shred_studio as shred


@functools.cache
def figures(setup):
    return shred.score_traffic(only=[setup])["figures"]


@pytest.mark.parametrize(
    ("setup", "name", "least", "most"),
    [
        ("motorway", "free_speed", 0.9, 1.15),
        ("motorway", "overtakes", 0.8, 1),
        ("following", "time_gap_short", 0.6, 1.2),
        ("following", "time_gap_long", 2.3, 2.9),
        ("parking", "backs_out", 0.8, 1),
        ("parking", "parks", 0.8, 1),
        ("parking", "pulls_out", 0.8, 1),
        ("queue", "saturation_headway", 1.4, 2.7),
        ("yellow", "red_after_yellow", 0, 0.08),
        ("red", "red_run_lawful", 0, 0.1),
        ("red", "red_run_lawless", 0.7, 1),
        ("side-road", "side_road_hindered", 0, 0.25),
        ("side-road", "side_road_gets_out", 0.8, 1),
    ],
)
def test_a_figure_is_within_bounds(setup, name, least, most):
    assert least <= figures(setup)[name].measured.value <= most
