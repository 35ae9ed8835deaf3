import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import kinesica
from kinesica import InputError, Ranking, Study
from kinesica.base.outputs import MANIFEST, write_output
from kinesica.gesture.data.audio import Audio, read_audio
from kinesica.gesture.model.controls import NAMES


def hand_height(generator, motion):
    return float(generator.body.track(motion)[:, list(generator.body.wrists), 1].mean())


def higher_hands(generator, duel):
    first, second = (hand_height(generator, side) for side in (duel.first, duel.second))
    return "first" if first > second else "second"


def vote(study, generator, count, rater="you"):
    for _ in range(count):
        duel = study.ask(rater)
        assert study.tell(duel, higher_hands(generator, duel))


def values(study):
    return study.best().controls.values


@pytest.fixture
def open_study(generator, one_file, tmp_path):
    opened = []

    def open_(folder="study", **options):
        options = {"generator": generator, "speech": [one_file], **options}
        opened.append(Study(folder=tmp_path / folder, **options))
        return opened[-1]

    yield open_
    for study in opened:
        study.close()


def test_votes_teach_a_taste_that_carries_to_new_speech(generator, speech, tmp_path):
    heard, new = sorted(speech.glob("*.wav"))[:2], sorted(speech.glob("*.wav"))[2]
    with Study(generator, speech=heard, folder=tmp_path, seed=0) as study:
        vote(study, generator, 24)
        voted_on = {study.speech.locate(entry.question.clip) for entry in study.counted()}
        assert study.learned()[0].startswith("Higher hands")
        assert study.confidence > 0.9
        while duel := study.ask_blind():
            assert study.speech.locate(duel.clip) not in voted_on
            assert 4 <= duel.first.duration == duel.second.duration == duel.audio.duration <= 8
            study.tell(duel, higher_hands(generator, duel))
        assert (study.blind_test().value, study.blind_test().votes) == (1, 2)
        study.save()
    tuned = kinesica.load(tmp_path)
    gain = hand_height(tuned, tuned.animate(new)) - hand_height(generator, generator.animate(new))
    assert gain > 0.06
    assert not generator.controls.values.any()

    votes = pd.read_csv(tmp_path / "votes.csv")
    assert votes.kind.value_counts().to_dict() == {"vote": 24, "blind": 2}
    assert 6 <= (votes.answer == "first").sum() <= 20
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [point.value for point in board.Scalars("votes/count")] == [*range(1, 25), 24, 24]
    assert board.Scalars("votes/blind_win_rate")[-1].value == 1


def test_without_a_decisive_vote_the_model_is_unchanged(open_study, generator, one_file):
    study = open_study()
    untuned = generator.animate(one_file).rotations
    assert torch.equal(study.best().animate(one_file).rotations, untuned)
    study.tell(study.ask(), "tie")
    assert torch.equal(study.best().animate(one_file).rotations, untuned)
    assert study.learned() == []


@pytest.mark.parametrize("tuner", ["reward", "dbgd"])
def test_resuming_undoing_and_preparing_leave_no_trace(open_study, generator, tuner, monkeypatch):
    monkeypatch.setattr("kinesica.rating.study.SNAPSHOT_EVERY", 2)
    unbroken, broken = open_study("a", tuner=tuner), open_study("b", tuner=tuner)
    for _ in range(6):
        unbroken.prepare()
        vote(unbroken, generator, 1)
    vote(broken, generator, 3)
    waiting = broken.ask()
    resumed = open_study("b", tuner=tuner)
    assert resumed.ask().id == waiting.id
    resumed.tell(waiting, "tie")
    resumed.ask()
    again = resumed.undo()
    assert torch.equal(again.first.rotations, waiting.first.rotations)
    vote(resumed, generator, 3)
    assert values(unbroken).any()
    assert torch.equal(values(resumed), values(unbroken))
    assert torch.equal(values(broken), values(unbroken)), "it sees the other's votes"


def test_a_repeated_or_stale_answer_counts_once(open_study):
    study = open_study()
    assert study.undo() is None
    duel = study.ask()
    assert study.tell(duel, "first")
    assert not study.tell(duel, "second")
    assert list(study.votes().answer) == ["first"]
    study.undo()
    with pytest.raises(InputError, match="undone"):
        study.tell(duel, "first")
    with pytest.raises(InputError, match="another study"):
        open_study("other").tell(study.ask(), "first")
    with pytest.raises(InputError, match="'left'"):
        study.tell(study.ask(), "left")
    assert study.votes().empty


def test_raters_share_duels_and_an_inattentive_one_is_left_out(open_study, generator):
    study = open_study()
    vote(study, generator, 4, "ana")
    vote(study, generator, 5, "ben")
    before = values(study)
    for _ in range(5):
        duel = study.ask("=cy()")
        study.tell(duel, {"first": "second", "second": "first"}[higher_hands(generator, duel)])
    assert not torch.equal(values(study), before)
    for _ in range(2):
        study.tell(study.ask_check("=cy()"), "tie")
    check = study.ask_check("ana")
    study.tell(check, check.expected)

    assert torch.equal(values(study), before)
    assert [tuple(vars(rater).values()) for rater in study.raters()] == [
        ("ana", 4, 1, 1, 1.0, True, True),
        ("ben", 5, 0, 0, 1.0, True, True),
        ("=cy()", 5, 2, 0, 0.0, False, False),
    ]
    study.save()
    assert "\n'=cy(),vote" in (study.folder / "votes.csv").read_text()


def test_marks_are_kept_with_their_answer_and_follow_the_contenders(open_study):
    study = open_study(tuner="dbgd")
    for marks in ([("left", 1)], [("first", 5.1)], [("first", "1")], ("first", 1), None):
        with pytest.raises(InputError, match="mark"):
            study.tell(study.ask(), "first", marks=marks)
    for _ in range(6):
        study.tell(study.ask(), "first", marks=[("first", 2.5), ("first", 1), ("first", 1)])
    votes = open_study(tuner="dbgd").counted()
    assert {vote.verdict for vote in votes} == {"first", "second"}
    for vote in votes:
        winner = ["first", "second"].index(vote.verdict)
        assert vote.disliked == [(winner, 1), (winner, 2.5)]
    study.tell(study.undo(), "first")
    assert list(study.votes().first_marks.fillna("")) == ["1.00 2.50"] * 5 + [""]


def test_a_blind_duel_that_was_asked_before_a_vote_is_asked_anew(open_study):
    study = open_study(tuner="dbgd")
    stale = study.ask_blind()
    study.tell(study.ask(), "tie")
    assert study.ask_blind().id != stale.id


def test_a_changed_table_stops_no_vote_and_is_left_alone(open_study, caplog):
    study = open_study(tuner="dbgd")
    study.tell(study.ask(), "first")
    table = study.folder / "votes.csv"
    table.write_text("mine")
    assert all(study.tell(study.ask(), "tie") for _ in range(2))
    assert table.read_text() == "mine"
    assert ["out of date" in message for message in caplog.messages] == [True]
    table.unlink()
    study.undo()
    assert list(pd.read_csv(table).answer) == ["first", "tie"]


def test_curves_that_cannot_be_written_stop_no_vote(open_study, caplog):
    study = open_study(tuner="dbgd")
    (study.folder / "tensorboard").touch()
    assert all(study.tell(study.ask(), "tie") for _ in range(2))
    assert "curves are out of date" in caplog.text


def test_a_study_resumes_without_a_recording_that_0_1_0_passed_over(open_study, one_file, tmp_path):
    (tmp_path / "speech").mkdir()
    shutil.copy(one_file, tmp_path / "speech")
    began = open_study(speech=tmp_path / "speech", tuner="dbgd").speech.files
    read_audio(one_file, 0, 6).save(tmp_path / "speech" / "memo.m4a")
    assert open_study(speech=tmp_path / "speech", tuner="dbgd").speech.files == began


def test_a_study_resumes_only_as_it_began(open_study, make_generator, speech, one_file, tmp_path):
    open_study(tuner="dbgd")
    unpaced = make_generator(paced=False)
    for change, message in [
        ({"seed": 1}, "seed=0"),
        ({"tuner": "reward"}, "tuner=dbgd"),
        ({"generator": make_generator(1)}, "other models"),
        ({"generator": unpaced}, "other model settings"),
        ({"speech": speech}, "other speech"),
        ({"seed": 1, "seconds": 6}, "seed=0 and seconds=5.0"),
    ]:
        with pytest.raises(InputError, match=message):
            open_study(**{"tuner": "dbgd", **change})
    moved = shutil.copy(one_file, tmp_path / "moved.wav")
    assert len(open_study(tuner="dbgd", speech=[moved, one_file]).speech.files) == 1


def execute(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_text("rater,answer\n" * 50), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
        (execute("UPDATE duels SET question = replace(question, '0.', '1.')"), "checksum"),
        (execute("DROP TABLE duels"), "damaged"),
        (execute("DELETE FROM study"), "damaged"),
        (execute("PRAGMA user_version = 3"), "format 3.*upgrade"),
    ],
)
def test_a_damaged_or_newer_study_is_refused_and_left_alone(open_study, damage, message):
    study = open_study(tuner="dbgd")
    study.tell(study.ask(), "first")
    study.close()
    damage(study.store.path)
    damaged = study.store.path.read_bytes()
    with pytest.raises(InputError, match=message):
        open_study(tuner="dbgd")
    assert study.store.path.read_bytes() == damaged


def test_a_folder_with_a_model_is_not_taken_over(open_study, generator, tmp_path):
    generator.save(tmp_path / "run" / "model.safetensors")
    with pytest.raises(InputError, match="would overwrite"):
        open_study("run")


def test_unusable_arguments_are_refused_before_anything_is_written(open_study, one_file, tmp_path):
    Audio(np.zeros(160_000, np.float32), 16_000).save(tmp_path / "silence.wav")
    read_audio(one_file, 0, 3).save(tmp_path / "short.wav")
    for options, message in [
        ({"speech": [tmp_path / "silence.wav"]}, "4 s of speech"),
        ({"speech": [tmp_path / "short.wav"]}, "4 s of speech"),
        ({"speech": []}, "no speech found"),
        ({"speech": [3]}, "list of paths"),
        ({"speech": tmp_path / "missing"}, "no such file"),
        ({"generator": "run"}, "kinesica.load"),
        ({"tuner": "rewards"}, "one of reward, dbgd"),
        ({"seconds": 20}, "at least 4 and up to 8"),
        ({"seed": -1}, "seed"),
        ({"seed": None}, "seed"),
    ]:
        with pytest.raises(InputError, match=message):
            open_study(**options)
    assert not (tmp_path / "study").exists()


def test_ranking_orders_models_by_their_votes(make_generator, one_file, tmp_path):
    models = {name: make_generator() for name in ("middle", "low", "high")}
    height = NAMES.index("hand_height")
    models["low"].controls.values[height], models["high"].controls.values[height] = -1, 1
    with Ranking(models, one_file, tmp_path) as ranking:
        vote(ranking, models["low"], 12)
        table = pd.read_csv(ranking.save())
    assert list(table.model) == ["high", "middle", "low"]
    assert list(table.votes) == [8, 8, 8]
    assert table.low[0] > table.high[2]


def test_a_ranking_resumes_with_its_models_in_any_order(make_generator, one_file, tmp_path):
    models = {"a": make_generator(0), "copy": make_generator(0), "b": make_generator(1)}
    with Ranking(models, one_file, tmp_path) as ranking:
        for answer in ("first", "second", "first", "tie"):
            ranking.tell(ranking.ask(), answer)
        scores = ranking.scores()
    assert scores["a"] != scores["copy"]
    assert list(pd.read_csv(tmp_path / "ranking.csv").model) == list(scores)
    with Ranking(dict(reversed(models.items())), one_file, tmp_path) as ranking:
        assert ranking.scores() == scores
    with Ranking({"moved": models.pop("b"), **models}, one_file, tmp_path) as ranking:
        assert ranking.scores()["moved"] == scores["b"]
    with pytest.raises(InputError, match="other models"):
        Ranking({"b": make_generator(2), **models}, one_file, tmp_path)


@pytest.mark.parametrize("listed", [True, False], ids=["new", "0.1.0"])
@pytest.mark.parametrize("name", ["votes.csv", "model.safetensors"])
def test_a_file_that_the_user_put_there_is_never_replaced(open_study, make_generator, name, listed):
    study = open_study(tuner="dbgd")
    study.tell(study.ask(), "first")
    file = study.save().with_name(name)
    if not listed:
        file.with_name(MANIFEST).unlink()
    if name == "votes.csv":
        file.write_text(file.read_text() + "ann,vote,tie,,True,2020,1,a.wav,0,5,a,b\n")
    else:
        make_generator(1).save(file)
    theirs = file.read_bytes()
    for attempt in (lambda: open_study(tuner="dbgd"), study.save):
        with pytest.raises(InputError, match=f"{name} would be overwritten"):
            attempt()
    assert file.read_bytes() == theirs


def test_a_new_ranking_keeps_off_the_users_table(generator, one_file, tmp_path):
    (tmp_path / "ranking.csv").write_text("mine")
    with pytest.raises(InputError, match=r"would overwrite .*ranking\.csv"):
        Ranking({"a": generator, "b": generator}, one_file, tmp_path)


def test_a_study_keeps_out_of_a_run_in_progress(open_study, tmp_path):
    study = open_study(tuner="dbgd")
    (study.folder / "checkpoint.ckpt").touch()
    for attempt in (lambda: open_study(tuner="dbgd"), study.save):
        with pytest.raises(InputError, match="a run's folder"):
            attempt()


def test_a_runs_preview_is_not_taken_for_speech(open_study, one_file, tmp_path):
    with write_output(tmp_path / "speech" / "run" / "gestures.wav") as temporary:
        read_audio(one_file, 0, 6).save(temporary)
    own = shutil.copy(one_file, tmp_path / "speech")
    assert list(map(str, open_study(speech=tmp_path / "speech", tuner="dbgd").speech.files)) == [
        own
    ]


@pytest.mark.parametrize("setting", ["tuner=reward", "tuner=dbgd", "blind=12"])
def test_a_ranking_refuses_the_settings_of_tuning(cli, generator, one_file, setting):
    generator.save("a")
    generator.save("b")
    ran = cli("refine", "model=[a,b]", f"input={one_file}", "study=s", "host=nowhere", setting)
    assert ran.status == 1
    assert f"{setting.split('=')[0]}= is for tuning one model" in ran.err


def test_a_study_of_0_1_0_knows_its_files_among_newer_outputs(open_study):
    study = open_study(tuner="dbgd")
    study.tell(study.ask("=ana"), "first")
    study.save().with_name(MANIFEST).unlink()
    with write_output(study.folder / "take.bvh") as temporary:
        temporary.touch()
    study.tell(study.ask(), "tie")
    open_study(tuner="dbgd").save()
    assert list(pd.read_csv(study.folder / "votes.csv").answer) == ["first", "tie"]


def test_clips_that_are_shorter_than_asked_are_announced(open_study, one_file, tmp_path, caplog):
    read_audio(one_file, 0, 6).save(tmp_path / "brief.wav")
    assert open_study(speech=tmp_path / "brief.wav", seconds=8).ask().first.duration == 4
    assert "too short for 8" in caplog.text
