# Chiu and Marsella's metric on held-out speech, beside ridge regression and motion matching
_target_: kinesica.gesture.evaluation.report.PaperEvaluation
