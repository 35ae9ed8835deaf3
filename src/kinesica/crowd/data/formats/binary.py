"""Tables that are not text: Parquet, and the SQLite files that JuPedSim writes."""

import io
import sqlite3
from contextlib import closing
from dataclasses import replace

import pandas as pd

from kinesica.base.errors import InputError
from kinesica.crowd.data.formats.file import TrackFile, declared_fps
from kinesica.crowd.data.formats.rows import Rows
from kinesica.crowd.data.formats.table import read_frame
from kinesica.crowd.data.options import ReadOptions


def read_parquet(file: TrackFile, options: ReadOptions) -> Rows:
    try:
        frame = pd.read_parquet(io.BytesIO(file.data))
    except ImportError:
        raise InputError(f"{file.path}: Parquet needs `pip install pyarrow`") from None
    except (OSError, ValueError, NotImplementedError):
        raise InputError(f"{file.path}: a damaged Parquet file; write it again") from None
    return read_frame(frame, options, file.path)


def read_jupedsim(file: TrackFile, options: ReadOptions) -> Rows:
    try:
        with closing(sqlite3.connect(f"{file.path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            frame = pd.read_sql("SELECT id, frame, pos_x, pos_y FROM trajectory_data", db)
            stated = db.execute("SELECT 'fps=' || value FROM metadata WHERE key = 'fps'").fetchall()
    except (sqlite3.Error, pd.errors.DatabaseError) as error:
        cause = error.__cause__ or error
        raise InputError(f"{file.path}: SQLite, but not JuPedSim's trajectories: {cause}") from None
    return replace(read_frame(frame, options, file.path), fps=declared_fps(str(stated)))


READERS = {b"PAR1": read_parquet, b"SQLi": read_jupedsim}  # by their first bytes
