"""The matrix product that serves every dense and convolution pass."""
