from concurrent.futures import ThreadPoolExecutor

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.settings import Settings
from app.storage.migrate import open_store
from app.storage.tables import metadata


def test_migrations_that_start_together_give_the_declared_tables(tmp_path):
    settings = Settings(store=tmp_path / "a new folder? 100%", database_url=None)
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(open_store, [settings] * 3))

    def ours(name, kind, parents):
        return kind != "table" or name in metadata.tables

    with stores[0].engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, metadata) == []
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("SELECT count(*) FROM workflow_status").scalar() == 0
    for store in stores:
        store.engine.dispose()
