"""Stanford Drone's annotations.txt: id, a pixel box, frame, lost, occluded, generated, label."""

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.rows import Options, Rows
from kinesica.crowd.data.formats.text import TextFile


def recognises(file: TextFile) -> bool:
    row = file.sample[0] if file.sample else []
    return len(row) == 10 and row[0].isdigit() and row[9].strip('"').isalpha()


def read(file: TextFile, options: Options) -> Rows:
    table = file.numbers(at_least=9, words=1)
    kinds = table[9].astype("category")
    present = {str(kind).casefold(): kind for kind in kinds.cat.categories}
    labels = list(options.labels or ["Pedestrian"])
    chosen = [present[key] for label in labels if (key := str(label).casefold()) in present]
    if not chosen:
        known = ", ".join(map(str, present.values()))
        raise InputError(f"{file.path}: nobody is labelled {labels}; set labels= from {known}")
    rows = table.iloc[:, :6][kinds.isin(chosen) & (table[6] == 0)].to_numpy(dtype=float)
    image = file.path.with_name("reference.jpg")
    return Rows(
        ids=rows[:, 0],
        clock=rows[:, 5],
        position=(rows[:, 1:3] + rows[:, 3:5]) / 2,
        fps=30,
        unit="px",
        image=image if image.is_file() else None,
    )
