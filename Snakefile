"""swarmseg: a folder of images in; class maps, metrics and a report out.

    snakemake --cores 16 --config dataset=FOLDER

It also works as a `module` or by `include:`, as docs/workflow.md shows.
"""

import gc

gc.freeze()  # or each collection, and the exit, would walk through all of Snakemake

from swarmseg.papers.jobs import with_papers
from swarmseg.workflow.planning.session import Session

SWARMSEG = Session.of(workflow, config, workflow.snakefile)


# A target's own job says where the results are. It fails if an image did, once all others are done.
rule all:
    """Maps, metrics and the report."""
    input:
        SWARMSEG.target("all"),
    output:
        receipt=SWARMSEG.receipt("close", "all"),
    localrule: True
    retries: 0
    params:
        command=SWARMSEG.command("close", "all"),
    conda:
        "envs/swarmseg.yaml"
    shell:
        "{params.command}"


rule maps:
    """Class maps only."""
    input:
        SWARMSEG.target("maps"),
    output:
        receipt=SWARMSEG.receipt("close", "maps"),
    localrule: True
    retries: 0
    params:
        command=SWARMSEG.command("close", "maps"),
    conda:
        "envs/swarmseg.yaml"
    shell:
        "{params.command}"


rule papers:
    """The experiments of the five source papers, with a verdict on each claim."""
    input:
        SWARMSEG.target("papers", add_jobs=with_papers),
    output:
        receipt=SWARMSEG.receipt("close", "papers"),
    localrule: True
    retries: 0
    params:
        command=SWARMSEG.command("close", "papers"),
    conda:
        "envs/swarmseg.yaml"
    shell:
        "{params.command}"


include: "workflow/rules/stages.smk"
include: "workflow/rules/papers.smk"
include: "workflow/rules/files.smk"
