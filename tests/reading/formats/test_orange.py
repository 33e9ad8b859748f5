import basketry as bk


def test_quantities_are_not_part_of_the_label(write_file):
    path = write_file("tea, jam=2\ntea=3, jam, jam, milk=0\n\nmilk = 1.5\n", "sales.basket")
    assert list(bk.read_baskets(path)) == [["jam", "tea"], ["jam", "tea"], ["milk"]]


def test_attribute_values_are_not_quantities(write_file):
    path = write_file("sex=f,children=2\nchildren=0\nsex=m,children=2\n", "people.basket")
    assert "children=2" in bk.read_baskets(path).items
