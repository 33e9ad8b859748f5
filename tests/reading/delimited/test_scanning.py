import basketry as bk


def test_block_with_more_distinct_strings_than_hash_slots_is_encoded(write_file, compiled):
    rows = [[f"a{i}", f"b{i % 50_000}"] for i in range(120_000)]
    path = write_file("\n".join(map(",".join, rows)))
    assert (
        list(bk.read_baskets(path, columns=[1, 2], layout="lists", header=False, threads=1)) == rows
    )
    assert len(bk.read_baskets(path, basket=2, item=1, threads=1)) == 50_000
