"""A variable's worth of nodes."""

import numpy as np

from microgpt_tui.engine.recording.nodes import Nodes


def test_a_list_may_hold_both_nodes_and_lists():
    assert Nodes((0, (1, 2), 3), np.arange(4) + 10).flat.tolist() == [10, 11, 12, 13]
