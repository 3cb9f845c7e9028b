import numpy as np
import pytest

from crack_inspect_ros.learning.row_scores import Row, RowCounts


def row(y, left, right):
    return Row((left + 5, y), right - left, np.linspace((left, y), (right, y), 100))


def test_each_score_of_a_list_with_a_split_a_missed_and_a_false_crack():
    label = np.zeros((400, 500), bool)
    label[50:52, 50:450] = label[150:170, 40:260] = label[300:305, 48:452] = True
    counts, rows = (
        RowCounts(),
        [row(51, 50, 250), row(51, 250, 450), row(160, 50, 250), row(230, 0, 90)],
    )
    wrong_px = counts.add(rows, 2, label, label)
    counts.add([row(9, 0, 70)], 0, label, 0 * label)
    assert wrong_px == pytest.approx(490, abs=5)
    assert counts.scores() == pytest.approx(
        {
            "rows": 5,
            "doubtful_rows": 2,
            "rows_real": 0.6,
            "length_listed": 0.6,
            "false_rows_per_frame": 1,
            "rows_per_crack": 1.5,
            "marked_length_listed": 0.6,
            "wide_cracks": 1,
            "wide_cracks_listed": 1,
            "recall to 3 px": 1,
            "recall 3 to 7 px": 0,
            "recall 7 to 15 px": None,
            "recall over 15 px": 1,
        },
        abs=0.01,
    )


def test_a_row_that_is_too_long_earns_only_the_labelled_length():
    label, counts = np.zeros((100, 500), bool), RowCounts()
    label[50, 50:150] = True
    counts.add([row(50, 50, 450)], 0, label, label)
    counts.add([], 0, 0 * label, label)
    assert counts.scores()["length_listed"] == 0.5
