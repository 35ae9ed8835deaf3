# The paper's kernel: Matérn 5/2 plus a linear term, with parameters for each axis
_target_: kinesica.crowd.model.kernels.TraftKernel
