# Results by their paths: as targets, as inputs of your own rules, and for `--delete-all-output`.
# The job of a batch writes them, so these rules only wait for that job. `update` keeps Snakemake
# from deleting a file beforehand.


rule file:
    """A map, or a file beside it."""
    input:
        SWARMSEG.maker,
    output:
        update("{path}"),
    wildcard_constraints:
        path=SWARMSEG.in_results(r"(?:maps|models|study|papers)/.+(?<!\.zarr)|(?:skipped|traces)\.csv"),
    localrule: True
    retries: 0
    params:
        check=SWARMSEG.check,
    shell:
        "{params.check}"


rule page:
    """report.html or metrics.csv."""
    input:
        SWARMSEG.maker,
    output:
        update(report("{path}", category="Results")),
    wildcard_constraints:
        path=SWARMSEG.in_results(r"report\.html|metrics\.csv"),
    localrule: True
    retries: 0
    params:
        check=SWARMSEG.check,
    shell:
        "{params.check}"


rule folder:
    """A Zarr map or a part of the cache, which only `--delete-all-output` asks for."""
    input:
        SWARMSEG.maker,
    output:
        directory("{path}"),
    wildcard_constraints:
        path=SWARMSEG.in_results(r"maps/.+\.zarr|cache/(?:pixels|work)"),
    localrule: True
    shell:
        "false"
