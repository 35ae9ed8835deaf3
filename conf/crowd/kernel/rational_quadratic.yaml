# A rational quadratic plus a linear term, from GPyTorch's own classes
_target_: gpytorch.kernels.AdditiveKernel
_args_:
  - _target_: gpytorch.kernels.ScaleKernel
    base_kernel: {_target_: gpytorch.kernels.RQKernel}
  - _target_: gpytorch.kernels.ScaleKernel
    base_kernel: {_target_: gpytorch.kernels.PolynomialKernel, power: 1}
