import os

from weed_core.disk_cache import DiskCache


def test_what_was_used_longest_ago_goes_first(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache = DiskCache("things", 2500)
    for key in (b"a", b"b"):
        cache.put(key, key * 1000)
    for file in cache.folder.iterdir():
        os.utime(file, (0, 0))
    assert cache.get(b"a") == b"a" * 1000
    cache.put(b"c", b"c" * 1000)
    assert [bool(cache.get(key)) for key in (b"a", b"b", b"c")] == [True, False, True]
    assert len(list(cache.folder.iterdir())) == 2
