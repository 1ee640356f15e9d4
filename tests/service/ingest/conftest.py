import pytest

from service.ingest.format_options import FormatOptions
from service.ingest.reader import read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("ingest") / "upload"

    def run(data, verbatim=False, **options):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_table(path, FormatOptions(**options), verbatim=verbatim)

    return run
