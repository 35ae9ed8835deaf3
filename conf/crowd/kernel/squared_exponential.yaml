# The paper's kernel, with a squared exponential in place of Matérn
_target_: kinesica.crowd.model.kernels.TraftKernel
name: squared_exponential
