# The lively HFCRBM proposes, and the speaker's own phrases perform, with the whole body
_target_: kinesica.gesture.model.phrases.model.PhraseArchitecture
