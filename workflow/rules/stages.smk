# A job is a batch of small images, or one large one, under one or more runs. Its output is a
# receipt for the files that it wrote, whose names come from the user and so cannot be wildcards.


rule preprocess:
    """Decode each image once into Zarr, with its mask, statistics, sample and scaling."""
    input:
        session.needs("preprocess"),
    output:
        done_file("preprocess", "{job}"),
    log:
        log_file("preprocess", "{job}"),
    threads: session.threads("preprocess")
    resources:
        **session.resources("preprocess"),
    params:
        key=session.key("preprocess"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} preprocess {wildcards.job} --threads {threads}"


rule optimise:
    """Condense each sample to a weighted summary, and search it for cluster centres."""
    input:
        session.needs("optimise"),
    output:
        done_file("optimise", "{job}"),
    log:
        log_file("optimise", "{job}"),
    threads: session.threads("optimise")
    resources:
        **session.resources("optimise"),
    params:
        key=session.key("optimise"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} optimise {wildcards.job} --threads {threads}"


rule refine:
    """Refine the best centres, label every tile and write the map."""
    input:
        session.needs("refine"),
    output:
        done_file("refine", "{job}"),
    log:
        log_file("refine", "{job}"),
    threads: session.threads("refine")
    resources:
        **session.resources("refine"),
    params:
        key=session.key("refine"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} refine {wildcards.job} --threads {threads}"


rule evaluate:
    """Score each map, and make its class table and preview."""
    input:
        session.needs("evaluate"),
    output:
        done_file("evaluate", "{job}"),
    log:
        log_file("evaluate", "{job}"),
    threads: session.threads("evaluate")
    resources:
        **session.resources("evaluate"),
    params:
        key=session.key("evaluate"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} evaluate {wildcards.job} --threads {threads}"


rule report:
    """Gather all maps into the tables and one page."""
    input:
        session.needs("report"),
    output:
        done_file("report", WHOLE_DATASET),
        report(REPORT, category="Results"),
        report(METRICS, category="Results"),
    log:
        log_file("report", WHOLE_DATASET),
    localrule: True
    resources:
        **session.resources("report"),
    params:
        key=session.key("report"),
    conda:
        "../../envs/swarmseg.yaml"
    shell:
        "{STAGE} report {WHOLE_DATASET}"
