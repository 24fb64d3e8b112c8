"""Programs that name the GPU once, in a `with` block."""

import pytest

import workbench as wb
from golden import compat, store
from golden.compat import arrays


@pytest.mark.parametrize(
    "script",
    [
        arrays.sources,
        arrays.moments_of_distributions,
        arrays.second_derivatives,
        arrays.custom_loss,
    ],
    ids=lambda script: script.__name__,
)
def test_it_agrees_with_mxnet(gpu, script):
    with gpu:
        assert wb.nd.eye(2).context == gpu
        store.assert_agree(script(wb), compat.stored()[script.__name__])
