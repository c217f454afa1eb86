"""swarmseg: a folder of images in; class maps, metrics and a report out.

    snakemake --cores 16 --config dataset=FOLDER

It also works as a `module` or by `include:`, as docs/workflow.md shows.
"""

import gc

gc.freeze()  # or each collection, and the exit, would walk through all of Snakemake

from swarmseg.papers.jobs import with_papers
from swarmseg.workflow.planning.session import Session

SWARMSEG = Session.of(workflow, config)

# A target's own job says where the results are. It fails if an image did, once all others are done.
for _target, _purpose in {
    "all": "Maps, metrics and the report.",
    "maps": "Class maps only.",
    "papers": "The experiments of the five source papers, with a verdict on each claim.",
}.items():

    rule:
        name: _target
        input:
            SWARMSEG.needs("close", _target, with_papers if _target == "papers" else None),
        output:
            receipt=SWARMSEG.receipt("close", _target),
        localrule: True
        retries: 0
        params:
            command=SWARMSEG.command("close", _target),
        conda:
            "envs/swarmseg.yaml"
        shell:
            "{params.command}"

    getattr(rules, _target).rule.docstring = _purpose


include: "workflow/rules/stages.smk"
include: "workflow/rules/files.smk"
