"""Plans the work of describing, so that each operator runs once however many layouts need it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from texframe.data.samples import Form
from texframe.features.copies import Copy
from texframe.features.layout import Block, Layout
from texframe.features.pooling import Parts


class Destination(NamedTuple):
    """Where one pooling of a dense map goes."""

    layout: Layout
    block: Block
    parts: Parts


Plan = dict[tuple[Form, Copy], dict[object, list[Destination]]]


def plan_for(layouts: Sequence[Layout]) -> Plan:
    """A view for each form and copy that some layout needs.

    A view has a job for each distinct operator and choice of planes, and a job is the list of destinations that its one
    dense map is pooled into. An operator that has yet to learn gets no job.
    """
    plan: Plan = defaultdict(dict)
    for layout in layouts:
        parts = Parts(layout.splitter)
        for block in layout.blocks:
            if block.member.learned_arrays or not block.member.has_fit:
                job = plan[block.form, layout.copy].setdefault((block.identity, block.planes), [])
                job.append(Destination(layout, block, parts))
    return plan
