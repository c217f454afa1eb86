# A job is a batch of small images, or one large one, under one or more runs. Its output is a
# receipt for the files that it wrote; files.smk gives those by their paths.


rule preprocess:
    """cache/pixels: each image decoded once, with its mask, sample and scaling."""
    input:
        SWARMSEG.needs("preprocess"),
    output:
        receipt=SWARMSEG.receipt("preprocess"),
    log:
        SWARMSEG.log("preprocess"),
    wildcard_constraints:
        job=r"[\w.+-]+",
    threads: SWARMSEG.threads("preprocess")
    resources:
        **SWARMSEG.resources("preprocess"),
    params:
        command=SWARMSEG.command("preprocess"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command} --threads {threads}"


rule optimise:
    """The best centres that a search finds, and models/<run> for a shared model."""
    input:
        SWARMSEG.needs("optimise"),
    output:
        receipt=SWARMSEG.receipt("optimise"),
    log:
        SWARMSEG.log("optimise"),
    wildcard_constraints:
        job=r"[\w.+-]+",
    threads: SWARMSEG.threads("optimise")
    resources:
        **SWARMSEG.resources("optimise"),
    params:
        command=SWARMSEG.command("optimise"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command} --threads {threads}"


rule refine:
    """labels.tif, model.json and legend.csv. It also does what no other job shares."""
    input:
        SWARMSEG.needs("refine"),
    output:
        receipt=SWARMSEG.receipt("refine"),
    log:
        SWARMSEG.log("refine"),
    wildcard_constraints:
        job=r"[\w.+-]+",
    threads: SWARMSEG.threads("refine")
    resources:
        **SWARMSEG.resources("refine"),
    params:
        command=SWARMSEG.command("refine"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command} --threads {threads}"


rule evaluate:
    """Each map's scores, classes.csv and preview.png."""
    input:
        SWARMSEG.needs("evaluate"),
    output:
        receipt=SWARMSEG.receipt("evaluate"),
    log:
        SWARMSEG.log("evaluate"),
    wildcard_constraints:
        job=r"[\w.+-]+",
    threads: SWARMSEG.threads("evaluate")
    resources:
        **SWARMSEG.resources("evaluate"),
    params:
        command=SWARMSEG.command("evaluate"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command} --threads {threads}"


rule report:
    """One page and one table for all maps."""
    input:
        SWARMSEG.needs("report"),
    output:
        receipt=SWARMSEG.receipt("report", "all"),
    log:
        SWARMSEG.log("report", "all"),
    localrule: True
    params:
        command=SWARMSEG.command("report"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{params.command}"
