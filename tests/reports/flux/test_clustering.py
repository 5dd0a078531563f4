from dataclasses import replace

import numpy as np

from reactorml.flux.clustering.groups import ClusterSettings, cluster_core
from reactorml.reports.flux.clustering.page import cluster_report
from reactorml.reports.flux.clustering.study import ClusterStudy


def said(shapes, clusters):
    return " ".join(finding.text for finding in ClusterStudy(shapes, clusters).findings())


def test_clusters_that_follow_the_bank_are_told_from_chance(core, make_core):
    text = said(*core)
    assert "2 of 3 assemblies: B2 and C1" in text
    assert "go with bank (2 assemblies)" in text
    assert "points to a cause common to the core" in text
    text = said(*make_core(peaked="at random"))
    assert "no trend with bank or cycle order" in text
    assert "no cause common to the core" in text


def test_a_forced_split_of_noise_is_called_doubtful(core):
    shapes, _ = core
    clusters = cluster_core(shapes, ClusterSettings(clusters={"A1": 3}), 0)
    (worry,) = [f.text for f in ClusterStudy(shapes, clusters).findings() if f.worrying]
    assert "clusters of A1 are doubtful" in worry


def test_two_cycles_without_states_give_a_report_that_says_so(core):
    shapes = core[0].select(np.arange(6))
    shapes = replace(shapes, state=shapes.state[[]])
    html = cluster_report(shapes, cluster_core(shapes, ClusterSettings(), 0), "measured")
    assert "clusters may be missed in A1, B2 and C1" in html
    assert "Similarity between assemblies" not in html


def test_odd_names_are_drawn_as_written(make_core, open_report):
    names = ("<i>1</i>", "2020-01", "</script>&amp;")
    report = open_report(cluster_report(*make_core(names), "synthetic"))
    ticks = report.page.locator("#section-3 .xtick:visible").all_text_contents()
    assert ticks == sorted(names[1:])
    report.choose("Assembly", names[0])
    assert report.page.locator("#section-1 .legendtext:visible").all_text_contents() == [
        "Cluster 0 (30)"
    ]
