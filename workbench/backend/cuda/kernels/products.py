"""Products of stacks of matrices."""

from workbench.backend.cuda.cublas import multiply_finely
from workbench.backend.cuda.program import overrides
from workbench.backend.reference import products

overrides(products.matmul)(multiply_finely)
