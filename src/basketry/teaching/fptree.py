"""FP-Growth as textbooks draw it, with one node per prefix. The mining engine builds no such tree.

The tree is that of Han, Pei and Yin, "Mining Frequent Patterns without Candidate Generation"
(SIGMOD 2000).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from basketry.output.sections import Drawing, Grid, Heading, Paragraph, Section
from basketry.teaching.exercise import Exercise

type ItemPath = tuple[int, ...]
"""Item codes, in order from the root of an FP-tree."""


@dataclass
class FpNode:
    """A node of an FP-tree. `children` is keyed by item code."""

    count: int = 0
    children: dict[int, FpNode] = field(default_factory=dict)


def build_tree(weighted_paths: Sequence[tuple[ItemPath, int]], min_count: int) -> FpNode:
    """Return the FP-tree of `weighted_paths`, without items whose total weight is below `min_count`."""
    counts: Counter[int] = Counter()
    for path, weight in weighted_paths:
        counts.update(dict.fromkeys(path, weight))
    root = FpNode()
    for path, weight in weighted_paths:
        node = root
        for item in path:
            if counts[item] >= min_count:
                node = node.children.setdefault(item, FpNode())
                node.count += weight
    return root


def iter_pattern_base(
    node: FpNode, item: int, prefix: ItemPath = ()
) -> Iterator[tuple[ItemPath, int]]:
    """Yield the conditional pattern base of `item`: the prefix path and count of each of its nodes."""
    for child_item, child in node.children.items():
        if child_item == item:
            yield prefix, child.count
        else:
            yield from iter_pattern_base(child, item, (*prefix, child_item))


def mine_tree(
    tree: FpNode, item: int, item_order: Sequence[int], min_count: int
) -> Iterator[tuple[ItemPath, int]]:
    """Yield each frequent itemset of `tree` whose last item in `item_order` is `item`, with its count."""
    pattern_base = list(iter_pattern_base(tree, item))
    if pattern_base:
        yield (item,), sum(count for _, count in pattern_base)
        conditional_tree = build_tree(pattern_base, min_count)
        for earlier_item in item_order[: item_order.index(item)]:
            for items, count in mine_tree(conditional_tree, earlier_item, item_order, min_count):
                yield (*items, item), count


class FpGrowthSolution:
    """The worked FP-Growth solution of an exercise."""

    def __init__(self, exercise: Exercise) -> None:
        self._exercise, counts = exercise, exercise.data.item_counts
        items_by_count = sorted(range(len(counts)), key=lambda item: -counts[item])
        self._frequent_items = [
            item for item in items_by_count if counts[item] >= exercise.min_count
        ]
        self._infrequent_items = items_by_count[len(self._frequent_items) :]
        self._paths = [
            tuple(item for item in self._frequent_items if item in basket)
            for basket in exercise.list_baskets()
        ]
        self._tree = build_tree([(path, 1) for path in self._paths], exercise.min_count)
        self.itemsets_by_item = {
            item: list(mine_tree(self._tree, item, self._frequent_items, exercise.min_count))
            for item in reversed(self._frequent_items)
        }
        """The (itemset, count) pairs that end in each item, least frequent item first."""

    def build_sections(self) -> list[Section]:
        """Return the item order, the ordered baskets, the FP-tree and each item's conditional tree."""
        exercise, labels = self._exercise, self._exercise.labels
        item_rows = [
            (labels[item], str(exercise.data.item_counts[item]), outcome)
            for outcome, items in (
                ("frequent", self._frequent_items),
                ("dropped", self._infrequent_items),
            )
            for item in items
        ]
        basket_rows = [
            (basket_id, ", ".join(labels[item] for item in path))
            for basket_id, path in zip(exercise.basket_ids, self._paths, strict=True)
        ]
        return [
            Heading("Order the items and the baskets"),
            Paragraph(
                "The frequent items are sorted by descending count, with ties in natural order. Each "
                "basket keeps them in that order."
            ),
            Grid(("Item", "Count", "Outcome"), item_rows, (1,)),
            Grid(("Basket", "Ordered items"), basket_rows),
            Heading("The FP-tree"),
            Paragraph(
                "Each basket is a path from the root. A node counts the baskets that pass through "
                "it."
            ),
            self._draw_tree(self._tree),
            *(section for item in self.itemsets_by_item for section in self._describe_item(item)),
        ]

    def _describe_item(self, item: int) -> list[Section]:
        """Return the conditional pattern base of `item`, its conditional FP-tree and its itemsets."""
        exercise = self._exercise
        pattern_base = [
            (path, count) for path, count in iter_pattern_base(self._tree, item) if path
        ]
        conditional_tree = build_tree(pattern_base, exercise.min_count)
        sections: list[Section] = [Heading(f"Item {exercise.labels[item]}")]
        if pattern_base:
            rows = [(exercise.format_itemset(path), str(count)) for path, count in pattern_base]
            sections.append(Grid(("Conditional pattern base", "Count"), rows, (1,)))
        if conditional_tree.children:
            sections += [
                Paragraph(
                    "Its conditional FP-tree keeps the items that are frequent in that base:"
                ),
                self._draw_tree(conditional_tree),
            ]
        else:
            reason = (
                "No item is frequent in that base"
                if pattern_base
                else "Its conditional pattern base is empty"
            )
            sections.append(Paragraph(f"{reason}, so its conditional FP-tree is empty."))
        itemsets = sorted(
            (len(items), sorted(items), count) for items, count in self.itemsets_by_item[item]
        )
        rows = [(exercise.format_itemset(items), str(count)) for _, items, count in itemsets]
        return [*sections, Grid(("Frequent itemset", "Count"), rows, (1,))]

    def _draw_tree(self, root: FpNode) -> Drawing:
        def iter_lines(node: FpNode, indent: str) -> Iterator[str]:
            for position, (item, child) in enumerate(node.children.items(), start=1):
                is_last = position == len(node.children)
                connector, child_indent = ("└── ", "    ") if is_last else ("├── ", "│   ")
                yield f"{indent}{connector}{self._exercise.labels[item]}: {child.count}"
                yield from iter_lines(child, indent + child_indent)

        return Drawing(["root", *iter_lines(root, "")])
