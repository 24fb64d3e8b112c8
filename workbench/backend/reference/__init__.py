"""The reference kernels: plain array code, for any device, layout and precision.

They define what each kernel means, are the oracle for the tuned ones, and run wherever no
tuned one applies. Results go into the leading arguments; `d_x` is the gradient of `x`.
"""
