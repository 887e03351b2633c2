import pytest
import torch

from wordsight.devices.graphs import Graphed


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
def test_first_replayed_padded_and_large_batches_give_the_eager_answer():
    graphed = Graphed(torch.mul, largest=32)
    for count in (3, 4, 3, 1, 1, 9):
        first, second = torch.randn(2, count, 4)
        torch.testing.assert_close(graphed(first, second), first * second)
