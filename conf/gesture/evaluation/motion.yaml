# Motion statistics on held-out speech, beside the mocap, ridge regression and motion matching
_target_: kinesica.gesture.evaluation.report.MotionEvaluation
