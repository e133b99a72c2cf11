import struct

from tests.service import measurements, ok

TARGET, CATEGORY = 1.2345678912345, "a-private-category"


def test_a_deleted_model_leaves_none_of_its_rows(service, name):
    rows = measurements().assign(kind=[CATEGORY, "other"] * 20)
    rows.loc[3, "y"] = TARGET
    traces = struct.pack("<d", TARGET), CATEGORY.encode()

    def found():
        stored = b"".join([service.database_bytes(), *map(service.blob, service.blobs())])
        return [trace in stored for trace in traces]

    job = service.fit(name, "partner", rows, features=["a", "b", "kind"])
    ok(service.post_file(f"/models/{name}/refit", rows.to_csv(index=False)), 202)
    ok(service.post_file(f"/models/{name}/scores", rows.to_csv(index=False)), 201)
    assert all(found())
    assert service.delete(f"/models/{name}").status_code == 204
    assert not any(found())
    assert (service.wait(job)["status"], service.wait(job)["report"]) == ("succeeded", None)
