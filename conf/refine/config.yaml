model: null  # a run's folder or model file to tune, or [A,B,C] to rank; null is the speaker that ships
input: ???  # speech: a folder, a file, or a list of them
study: ???  # the folder for the votes and the tuned model; name it again to resume
port: 8765  # 0 picks a free one, and keeps to it when the study resumes
host: 127.0.0.1  # any other address, such as 0.0.0.0, is served only under a secret link
votes: null  # for each rater; null is 40. Like check_every and blind, it is kept when the study resumes
check_every: null  # votes between attention checks, 0 for none; null is 15, or half of fewer than 30 votes
seconds: null  # in a clip, from 4 to 8; null is 5
seed: 0  # fixes the clips' order, the duels and their sides
tuner: null  # not in a ranking: reward, as null is, or dbgd, which moves the controls at every win
blind: null  # not in a ranking: duels in each rater's closing blind test; null is 12
