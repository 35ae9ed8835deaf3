# The paper's HFCRBM: 300 units in each layer, and each new pose encoded again
_target_: kinesica.gesture.model.hfcrbm.Architecture
hidden: 300
factors: 300
features: 30
order: 3
feedback: false
noise: 0
paced: false
rests: false
