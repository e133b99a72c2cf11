from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.storage.migrate import open_store
from app.storage.tables import metadata
from tests.service import store_settings


def test_migrations_that_start_together_give_the_declared_tables(tmp_path):
    settings = store_settings(tmp_path, store=tmp_path / "a new folder? 100%")
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(open_store, [settings] * 3))

    def ours(name, kind, parents):
        return kind != "table" or name in metadata.tables

    with stores[0].engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, metadata) == []
        if stores[0].is_local:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
    for store in stores:
        store.engine.dispose()


def test_a_store_from_a_later_release_is_left_alone(store, tmp_path):
    with store.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(SystemExit, match="A later release"):
        open_store(store_settings(tmp_path))
