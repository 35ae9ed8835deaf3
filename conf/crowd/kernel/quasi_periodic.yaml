# Matérn 5/2 times a periodic kernel, plus a linear term, from GPyTorch's own classes
_target_: gpytorch.kernels.AdditiveKernel
_args_:
  - _target_: gpytorch.kernels.ScaleKernel
    base_kernel:
      _target_: gpytorch.kernels.ProductKernel
      _args_:
        - _target_: gpytorch.kernels.MaternKernel
        - _target_: gpytorch.kernels.PeriodicKernel
  - _target_: gpytorch.kernels.ScaleKernel
    base_kernel: {_target_: gpytorch.kernels.PolynomialKernel, power: 1}
