"""Stanford Drone's annotations.txt: id, a pixel box, frame, lost, occluded, generated, label."""

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.text import TextFile
from kinesica.crowd.data.homography import shows
from kinesica.crowd.data.options import ReadOptions


def recognises(file: TextFile) -> bool:
    row = file.sample[0] if file.sample else []
    return len(row) == 10 and row[0].isdigit() and row[9].strip('"').isalpha()


def read(file: TextFile, options: ReadOptions) -> Rows:
    table = file.numbers(at_least=9, words=1)
    kinds = table[9].astype("category")
    labels = list(options.use("labels") or ["Pedestrian"])
    wanted = {str(label).casefold() for label in labels}
    chosen = [kind for kind in kinds.cat.categories if str(kind).casefold() in wanted]
    options.classes.update(map(str, kinds.cat.categories))
    if not chosen:
        known = ", ".join(map(str, kinds.cat.categories))
        raise InputError(f"{file.path}: nobody is labelled {labels}; set labels= from {known}")
    rows = table.iloc[:, :6][kinds.isin(chosen) & (table[6] == 0)].to_numpy(dtype=float)
    image = file.path.with_name("reference.jpg")
    centres = (rows[:, 1:3] + rows[:, 3:5]) / 2
    return Rows(
        ids=rows[:, 0],
        clock=rows[:, 5],
        position=centres,
        fps=30,
        unit="px",
        image=image if image.is_file() and shows(image, centres) else None,
    )
