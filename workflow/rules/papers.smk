# The jobs of the target `papers`.


rule experiment:
    """The measurements of one of the papers' experiments."""
    input:
        SWARMSEG.needs("experiment"),
    output:
        receipt=SWARMSEG.receipt("experiment"),
    log:
        SWARMSEG.log("experiment"),
    wildcard_constraints:
        job=r"[\w.+-]+",
    threads: SWARMSEG.threads("experiment")
    resources:
        **SWARMSEG.resources("experiment"),
    params:
        command=SWARMSEG.command("experiment"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command} --threads {threads}"


rule claims:
    """papers/index.html, with its tables and figures."""
    input:
        SWARMSEG.needs("claims"),
    output:
        receipt=SWARMSEG.receipt("claims", "all"),
    log:
        SWARMSEG.log("claims", "all"),
    localrule: True
    params:
        command=SWARMSEG.command("claims"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command}"
