# All of ETH/UCY, with no scene left out: it trains the shipped model, and is scored on validation
_target_: kinesica.crowd.data.pooled.pooled_folds
