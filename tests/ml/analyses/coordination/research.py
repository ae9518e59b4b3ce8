import polars as pl

from tests.support import SHARED


def research_tables(name):
    folder = SHARED / "data" / name / "graph"
    return {
        file.name.partition(".")[0]: pl.read_csv(file, try_parse_dates=True)
        for file in folder.iterdir()
    }
