"""Exact maximum flow between every input and output of a dense layered graph.

Dinic's algorithm, with a node's residual edges held as bit sets: one AND finds the next step of
a path, and a breadth-first search costs a few words a node. Between pairs, only the edges that
carried flow are reset. A node is `layer * width + index`, and its edges lie on two sides: onward
to the next layer, and back to the previous one.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from attriscope.compiling import compiled

ONWARD, BACK = 0, 1
ONE = np.uint64(1)
ROUNDING = 1e-12


def all_pairs_max_flow(capacities: np.ndarray, threads: int = 1) -> np.ndarray:
    """`capacities[layer, from, to]` to flows `[input, output]`."""
    layers, nodes, _ = capacities.shape
    width = -(-nodes // 64) * 64
    residual = np.zeros((layers + 1, width, 2, width))
    residual[:-1, :nodes, ONWARD, :nodes] = capacities
    residual = residual.reshape(-1, 2, width)
    edges = np.packbits(residual > 0, axis=-1, bitorder="little").view(np.uint64)
    bounds = terminal_cuts(capacities)
    flows = np.zeros((nodes, nodes))

    def solve(first: int) -> None:
        work = residual.copy(), edges.copy(), np.zeros_like(edges)
        levels = np.zeros((len(residual) + 1, len(residual) // 64), np.uint64)
        search = levels, np.zeros(len(levels), np.int64), np.arange(len(residual)) % width
        _solve(residual, edges, bounds, np.arange(first, nodes, threads), flows, *work, *search)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(solve, range(threads)))
    return flows


def reference_max_flow(capacities: np.ndarray, pairs: np.ndarray | None = None) -> np.ndarray:
    """The same by NetworkX, thousands of times slower. With `pairs` `[n, 2]`, only their flows."""
    import networkx as nx

    layers, nodes, _ = capacities.shape
    graph = nx.DiGraph()
    graph.add_nodes_from(np.ndindex(layers + 1, nodes))
    for layer, tail, head in np.argwhere(capacities > 0).tolist():
        capacity = float(capacities[layer, tail, head])
        graph.add_edge((layer, tail), (layer + 1, head), capacity=capacity)
    wanted = np.ndindex(nodes, nodes) if pairs is None else pairs.tolist()
    flows = np.array([nx.maximum_flow_value(graph, (0, i), (layers, j)) for i, j in wanted], float)
    return flows.reshape(nodes, nodes) if pairs is None else flows


def terminal_cuts(capacities: np.ndarray) -> np.ndarray:
    """For each pair, the smaller of what can leave the input and what can enter the output."""
    exact = capacities.astype(np.float64)
    return np.minimum(exact[0].sum(1)[:, None], exact[-1].sum(0))


@compiled(nogil=True)
def _solve(
    capacities: np.ndarray,
    first_edges: np.ndarray,
    bounds: np.ndarray,
    sources: np.ndarray,
    flows: np.ndarray,
    residual: np.ndarray,
    edges: np.ndarray,
    used: np.ndarray,
    levels: np.ndarray,
    path: np.ndarray,
    index_of: np.ndarray,
) -> None:
    """It makes and assigns no whole array, which would take Numba longest to compile."""
    count, _, width = residual.shape
    for source in sources:
        for output in range(len(flows)):
            sink, flow = count - width + output, 0.0
            # A flow as large as the cut at either end is a maximum, with no further search.
            while flow < bounds[source, output] - ROUNDING:
                distance = _find_levels(edges, source, sink, levels)
                if distance == 0:
                    break
                wanted = bounds[source, output] - ROUNDING - flow
                path[0] = source
                flow += _blocking_flow(
                    residual, edges, used, levels, path, index_of, distance, wanted
                )
            flows[source, output] = flow
            _reset(residual, capacities, used)
            for word in range(edges.size):
                edges.flat[word] = first_edges.flat[word]


@register_jitable
def _bit(node: int) -> np.uint64:
    return ONE << np.uint64(node & 63)


@register_jitable(error_model="numpy")
def _find_levels(edges: np.ndarray, source: int, sink: int, levels: np.ndarray) -> int:
    """Fill `levels[d]` with the nodes d steps from the source; give the sink's d, or 0."""
    words, all_words = edges.shape[2], levels.shape[1]
    seen = levels[-1]  # No path is that long.
    _clear(levels[0])
    _clear(seen)
    levels[0, source >> 6] = seen[source >> 6] = _bit(source)
    for depth in range(1, len(levels) - 1):
        _clear(levels[depth])
        for word in range(all_words):
            nodes, layer = levels[depth - 1, word], word - word % words
            while nodes:
                node = word * 64 + np.int64(trailing_zeros(nodes))
                nodes &= nodes - ONE
                for part in range(words):
                    if layer + words < all_words:
                        levels[depth, layer + words + part] |= edges[node, ONWARD, part]
                    if layer > 0:
                        levels[depth, layer - words + part] |= edges[node, BACK, part]
        if levels[depth, sink >> 6] & _bit(sink):
            _clear(levels[depth])
            levels[depth, sink >> 6] = _bit(sink)
            return depth
        found = False
        for word in range(all_words):
            levels[depth, word] &= ~seen[word]
            seen[word] |= levels[depth, word]
            found |= levels[depth, word] != 0
        if not found:
            break
    return 0


@register_jitable
def _clear(words: np.ndarray) -> None:
    for word in range(len(words)):
        words[word] = 0


@njit(inline="always")
def _next_node(edges: np.ndarray, levels: np.ndarray, node: int, depth: int) -> int:
    """A neighbour in `levels[depth]` along an edge with room left, or -1."""
    words = edges.shape[2]
    layer = (node >> 6) - (node >> 6) % words if words > 1 else node >> 6
    for side in (ONWARD, BACK):
        first = layer + words if side == ONWARD else layer - words
        if 0 <= first < levels.shape[1]:
            for part in range(words):
                candidates = edges[node, side, part] & levels[depth, first + part]
                if candidates:
                    return (first + part) * 64 + np.int64(trailing_zeros(candidates))
    return -1


@register_jitable(error_model="numpy")
def _blocking_flow(
    residual: np.ndarray,
    edges: np.ndarray,
    used: np.ndarray,
    levels: np.ndarray,
    path: np.ndarray,
    index_of: np.ndarray,
    distance: int,
    wanted: float,
) -> float:
    """Push along shortest paths from `path[0]` until none is left, or `wanted` has passed."""
    pushed, depth = 0.0, 0
    while depth >= 0 and pushed < wanted:
        if depth < distance:
            node = path[depth]
            path[depth + 1] = _next_node(edges, levels, node, depth + 1)
            if path[depth + 1] < 0:
                levels[depth, node >> 6] &= ~_bit(node)
            depth += 1 if path[depth + 1] >= 0 else -1
            continue
        amount = np.inf
        for step in range(distance):
            tail, head = path[step], path[step + 1]
            amount = min(amount, residual[tail, int(head < tail), index_of[head]])
        for step in range(distance - 1, -1, -1):
            tail, head = path[step], path[step + 1]
            side, to, back = int(head < tail), index_of[head], index_of[tail]
            residual[tail, side, to] -= amount
            residual[head, 1 - side, back] += amount
            edges[head, 1 - side, back >> 6] |= _bit(back)
            used[tail, side, to >> 6] |= _bit(to)
            if residual[tail, side, to] == 0:
                edges[tail, side, to >> 6] &= ~_bit(to)
                depth = step
        pushed += amount
    return pushed


@register_jitable(error_model="numpy")
def _reset(residual: np.ndarray, capacities: np.ndarray, used: np.ndarray) -> None:
    width = residual.shape[2]
    for layer in range(0, len(residual) - width, width):
        for index in range(width):
            for part in range(used.shape[2]):
                heads = used[layer + index, ONWARD, part]
                used[layer + index, ONWARD, part] = 0
                while heads:
                    to = part * 64 + np.int64(trailing_zeros(heads))
                    heads &= heads - ONE
                    residual[layer + index, ONWARD, to] = capacities[layer + index, ONWARD, to]
                    residual[layer + width + to, BACK, index] = 0
