# A saved model, scored as it is unless finetune=true: model.path=RUN, FILE or pedestrians
_target_: kinesica.commands.crowd.saved_model
path: ???
