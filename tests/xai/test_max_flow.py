import numpy as np
import pytest

from attriscope.xai.max_flow import all_pairs_max_flow, reference_max_flow, terminal_cuts


@pytest.mark.parametrize(
    ("layers", "nodes", "density"),
    [(1, 3, 1), (2, 5, 0.5), (6, 8, 0.3), (6, 16, 1), (4, 64, 0.1), (3, 70, 0.1), (5, 130, 0.03)],
)
def test_equals_networkx(layers, nodes, density):
    random = np.random.default_rng(nodes)
    shape = (layers, nodes, nodes)
    capacities = random.random(shape) ** 4 * (random.random(shape) < density)
    capacities[1:-1] *= 0.2  # So that the smallest cut is often in the middle.
    pairs = random.integers(nodes, size=(12, 2)).tolist()
    flows = all_pairs_max_flow(capacities, threads=2)
    expected = reference_max_flow(capacities, np.array(pairs))
    assert max(expected) > 0
    np.testing.assert_allclose([flows[i, j] for i, j in pairs], expected, rtol=0, atol=1e-9)
    assert (flows <= terminal_cuts(capacities) + 1e-9).all()


def test_undoes_a_greedy_path():
    capacities = np.array([[[1, 1], [0, 0]], [[1, 1], [1, 0]], [[1, 0], [1, 0]]], float)
    assert all_pairs_max_flow(capacities).tolist() == [[2, 0], [0, 0]]
