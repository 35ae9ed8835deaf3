# ETH Walking Pedestrians, the university entrance; tests on the first paper's 12 sequences
_target_: kinesica.crowd.data.datasets.ewap
scene: seq_eth
fps: 15  # annotated every 6 frames, which are 0.4 s
ignore: [171, 216]  # left out by the paper
# People to train on, such as 194-224 or 194+197; null: those who are in no sequence
train_on: ${paper.train_on}
sequences:  # half-open frame ranges
  - [2112, 2395]
  - [3648, 3769]
  - [4163, 4374]
  - [6797, 7164]
  - [7301, 7608]
  - [8373, 8620]
  - [8859, 9544]
  - [9603, 10096]
  - [10101, 10528]
  - [11205, 11500]
  - [11835, 12172]
  - [12201, 12382]
