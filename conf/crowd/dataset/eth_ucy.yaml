# All of ETH/UCY, with no scene left out: it is scored on validation
_target_: kinesica.crowd.data.pooled.pooled_folds
