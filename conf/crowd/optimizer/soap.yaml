# AdamW along each layer's principal axes, which needs fewer steps; for strategy=quick_mixture
_target_: kinesica.training.soap.SOAP
_partial_: true
